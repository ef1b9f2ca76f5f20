// Where kernels sample an index, to learn whether it is hot or has runs.
#pragma once

#include <cstdint>

#include "strew/kernels/gpu/runtime/vendor.h"

namespace strew::detail::gpu {

// A pseudo-random position in that stretch of `gap` updates. Evenly spaced samples of periodic data
// would all be alike.
__device__ inline std::int64_t sampled_position(unsigned stretch, std::int64_t gap) {
  const std::uint32_t fraction = (stretch * 0x9E3779B1U >> 15) * 0x85EBCA6BU >> 16;
  return stretch * gap + (gap * fraction >> 16);
}

}  // namespace strew::detail::gpu
