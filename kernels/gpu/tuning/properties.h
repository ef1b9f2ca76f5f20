// What the host knows about a card. It is plain data, so plans and choices can be made with no GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "strew/kernels/gpu/tuning/tuning.h"

namespace strew::detail::gpu {

struct Properties {
  std::string name;
  std::string architecture;  // As the compiler names it.

  int multiprocessors = 0;
  int threads_per_multiprocessor = 0;
  std::size_t shared_bytes_per_block = 0;  // The most that a kernel can ask for.
  std::size_t default_shared_bytes = 0;    // What it can have without asking.
  std::size_t memory_bytes = 0;
  std::int64_t l2_bytes = 0;
  bool reads_host_memory = false;
  bool has_reliable_pools = true;  // If it has memory pools at all.

  // Instructions that the card has, and that the code which this build loads on it uses.
  bool has_vector_atomics = false;    // One atomic adds four floats.
  bool has_dependent_launch = false;  // Programmatic dependent launch: see LaunchPredicate.

  Tuning tuning = {};

  // The size of one wave.
  [[nodiscard]] std::int64_t resident_threads() const {
    return std::int64_t{multiprocessors} * threads_per_multiprocessor;
  }
};

}  // namespace strew::detail::gpu
