// How large a problem the strategies with tables in shared memory can take.
#pragma once

#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/tuning/limits.h"
#include "strew/kernels/gpu/tuning/properties.h"

namespace strew::detail::gpu {

// How many bits tell apart the words of one element.
inline int word_bits(int words) { return words == 1 ? 0 : 32 - __builtin_clz(words - 1); }

// A block numbers the cells, and counts samples, in 32 bits.
inline bool can_privatize(const Properties& device, const Problem& problem) {
  const bool counts_fit = !problem.is<Ones>() || problem.updates >> 31 < device.multiprocessors;
  return counts_fit && problem.accumulator_span() <= kMaxSlots >>
                           word_bits(ceil_div<int>(problem.cell_size(), 8));
}

// A partition leaves an index that turns out hot to the privatized kernel, so both must fit.
inline bool fits_buckets(const Properties& device, const Problem& problem) {
  constexpr std::int64_t kMostSlots = std::int64_t{1} << (kMaxBucketBits + kKeyBits);
  return can_privatize(device, problem) && problem.slots <= kMostSlots;
}

}  // namespace strew::detail::gpu
