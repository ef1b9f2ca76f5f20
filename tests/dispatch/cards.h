// Cards to select strategies for, with no GPU.
#pragma once

#include "strew/kernels/gpu/tuning/properties.h"

namespace strew::test {

inline detail::gpu::Properties h100() {
  detail::gpu::Properties card;
  card.architecture = "sm_90";
  card.multiprocessors = 132;
  card.threads_per_multiprocessor = 2048;
  card.shared_bytes_per_block = 227 << 10;
  card.default_shared_bytes = 48 << 10;
  card.l2_bytes = 50 << 20;
  card.has_vector_atomics = true;
  card.tuning = detail::gpu::tuning_for(card.architecture);
  return card;
}

// The sizes are those of an MI210.
inline detail::gpu::Properties amd_card(const char* architecture) {
  detail::gpu::Properties card;
  card.architecture = architecture;
  card.multiprocessors = 104;
  card.threads_per_multiprocessor = 2048;
  card.shared_bytes_per_block = card.default_shared_bytes = 64 << 10;
  card.l2_bytes = 8 << 20;
  card.tuning = detail::gpu::tuning_for(card.architecture);
  return card;
}

}  // namespace strew::test
