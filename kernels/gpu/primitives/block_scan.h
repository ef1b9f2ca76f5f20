// Prefix sums and ranks within a block: the steps of a counting sort in shared memory. A block must
// have a whole number of warps.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/atomics/arithmetic.h"
#include "strew/atomics/warp.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

struct Sums {
  std::uint32_t before;  // Of the threads before this one.
  std::uint32_t total;
};

__device__ inline std::uint32_t warp_inclusive_scan(std::uint32_t value) {
  const unsigned lane = NativeWarp::lane();
#pragma unroll
  for (unsigned distance = 1; distance < NativeWarp::width(); distance *= 2) {
    const std::uint32_t other = NativeWarp::whole().shuffle(value, lane - distance);
    if (lane >= distance) value += other;
  }
  return value;
}

// Every thread calls it. It has a barrier, and the caller needs another before the next call.
__device__ inline Sums block_exclusive_scan(std::uint32_t value) {
  __shared__ std::uint32_t warp_sums[kMaxBlockThreads / 32];
  const NativeWarp warp = NativeWarp::whole();
  const unsigned lane = NativeWarp::lane();
  const unsigned number = threadIdx.x / NativeWarp::width();
  const std::uint32_t through = warp_inclusive_scan(value);
  if (lane == NativeWarp::width() - 1) warp_sums[number] = through;
  __syncthreads();
  const std::uint32_t warp_sum = lane < blockDim.x / NativeWarp::width() ? warp_sums[lane] : 0;
  const std::uint32_t warps_through = warp_inclusive_scan(warp_sum);
  return {warp.shuffle(warps_through - warp_sum, number) + through - value,
          warp.shuffle(warps_through, NativeWarp::width() - 1)};
}

// Replaces each count with the sum of those before it, and writes the total after them. It begins
// and ends with a barrier.
__device__ inline void exclusive_scan_in_place(std::uint32_t* counts, unsigned size) {
  const unsigned each =
      ceil_div<unsigned>(size, blockDim.x) | 1;  // An odd stride meets every bank.
  const unsigned begin = std::min(threadIdx.x * each, size);
  const unsigned end = std::min(begin + each, size);
  __syncthreads();
  std::uint32_t mine = 0;
  for (unsigned i = begin; i < end; ++i) mine += counts[i];
  Sums sums = block_exclusive_scan(mine);
  for (unsigned i = begin; i < end; ++i) {
    const std::uint32_t count = counts[i];
    counts[i] = sums.before;
    sums.before += count;
  }
  if (threadIdx.x == 0) counts[size] = sums.total;
  __syncthreads();
}

inline constexpr unsigned kNoCounter = ~0U;

// Gives each of a thread's items a rank, by incrementing its counter. Atomics on one counter run
// one after another, so a thread whose items all share a counter takes their ranks with one add.
template <bool AllPresent, int N>
__device__ void take_ranks(std::uint32_t* counts, const unsigned (&counters)[N],
                           std::uint32_t (&numbers)[N]) {
  bool all_same = AllPresent || counters[0] != kNoCounter;
#pragma unroll
  for (const unsigned counter : counters) all_same &= counter == counters[0];
  if (all_same) {
    const std::uint32_t first = atomic_fetch_add<MemoryScope::block>(counts + counters[0], N);
#pragma unroll
    for (int i = 0; i < N; ++i) numbers[i] = first + i;
    return;
  }
#pragma unroll
  for (int i = 0; i < N; ++i) {
    numbers[i] = AllPresent || counters[i] != kNoCounter
                     ? atomic_fetch_inc<MemoryScope::block>(counts + counters[i])
                     : 0;
  }
}

}  // namespace strew::detail::gpu
