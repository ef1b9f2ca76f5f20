// The simulated GPU's half of kernels/gpu/runtime/vendor.h. Callers reach it with Context::cuda.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>

#define STREW_GPU(name) cuda##name
#include "strew/kernels/gpu/runtime/vendors/common.h"
#undef STREW_GPU

#include "strew/kernels/common/device_flag.h"
#include "strew/tests/simulated/card.h"
#include "strew/tests/simulated/launch_log.h"

#define STREW_GRID_CONSTANT

namespace strew::detail::gpu::vendor {

inline constexpr bool kIsHip = false;
inline constexpr bool kAddsSharedFloats = true;  // As on AMD's cards, which no other test runs on.
inline constexpr char kHowToBuildFor[] = "";

inline bool means_no_code(Error /*error*/) { return false; }
constexpr std::int64_t most_blocks(int /*threads*/) { return INT32_MAX; }

inline void read_instructions(const KernelAttributes& /*loaded*/, Properties* /*card*/) {}

template <class... Parameters>
const void* address_of(void (*kernel)(Parameters...)) {
  return simulated::enrol(kernel);
}

inline Error launch(const Launch& how, Stream stream) {
  // The first argument starts with the flag that may make the kernel return at once.
  simulated::enqueue(stream, [only_if = *static_cast<const DeviceFlag*>(how.arguments[0]),
                              kernel = static_cast<const simulated::Kernel*>(how.kernel)] {
    if (!only_if.is_clear()) simulated::log_launch(reinterpret_cast<void*>(kernel->address));
  });
  return launch_in_order(how, stream);
}

inline void wait_for_prior_kernels() {}

inline Error read_properties(int device, Properties* card) {
  cudaDeviceProp all{};
  const Error error = cudaGetDeviceProperties(&all, device);
  read_common_properties(all, card);
  card->architecture = simulated::card().architecture;
  card->shared_bytes_per_block = all.sharedMemPerBlockOptin;
  card->has_reliable_pools = simulated::card().has_pools;
  return error;
}

inline bool is_plain_host_memory(const void* address) {
  return !simulated::is_device_memory(address);
}

inline Error allocate_mapped(void** block, std::size_t bytes) { return cudaMalloc(block, bytes); }

#ifdef STREW_VENDOR_SORT
// The result goes to the second array of each pair, as a radix sort's may.
inline Error sort_pairs(void* scratch, std::size_t& scratch_bytes, std::uint32_t* (&keys)[2],
                        std::uint32_t* (&values)[2], std::uint32_t count, int bits, Stream stream) {
  if (scratch == nullptr) {
    scratch_bytes = (count + std::size_t{1}) * sizeof(std::uint32_t);
    return kSuccess;
  }
  std::swap(keys[0], keys[1]);
  std::swap(values[0], values[1]);
  simulated::enqueue(stream, [=] {
    // Ties go by position, so the sort is stable.
    const auto key = [&](std::uint32_t at) {
      return std::pair(keys[1][at] & ((std::uint64_t{1} << bits) - 1), at);
    };
    auto* const order = static_cast<std::uint32_t*>(scratch);
    std::iota(order, order + count, 0);
    std::sort(order, order + count, [&](auto a, auto b) { return key(a) < key(b); });
    for (std::uint32_t i = 0; i < count; ++i) {
      keys[0][i] = keys[1][order[i]];
      values[0][i] = values[1][order[i]];
    }
  });
  return kSuccess;
}
#endif

inline void fail_on_fault() { simulated::fail("a kernel met a bad index or other bad data"); }

inline void prefetch(const void* /*address*/) {}

inline unsigned optimisation_barrier(unsigned value) { return value; }

inline unsigned exchange_in_team(unsigned word, unsigned distance, unsigned team) {
  const unsigned lane = simulated::lane();
  const simulated::Lanes members = ~simulated::Lanes{0} >> (64 - team) << (lane & ~(team - 1));
  return simulated::shuffle(members, word, lane ^ distance);
}

using Quad = uint4;

using simulated::dynamic_shared_memory;

template <class Word>
Word load_once(const Word* address) {
  return *address;
}
inline void store_once(Quad* address, Quad word) { *address = word; }

inline void push_range(const char* /*name*/) {}
inline void pop_range() {}

}  // namespace strew::detail::gpu::vendor
