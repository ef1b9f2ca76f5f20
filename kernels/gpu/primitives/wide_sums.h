// A copy in f64 of an output of f32 sums. Where the output is small beside the updates, atomics go
// there and need no evictions, each of which makes its warp wait for a round trip to L2.
#pragma once

#include <cstdint>

#include "strew/atomics/dispatch.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

struct WideSums {
  double* data = nullptr;
  std::uint32_t span = 0;  // Elements of the output, with any gaps. With none, it is not used.
  // A power of two. Blocks take the replicas in turn, so that few slots still use many lines of L2.
  std::uint32_t replicas = 0;

  __device__ void add(std::int64_t offset, float value) const {
    const std::uint32_t first = (blockIdx.x & (replicas - 1)) * span;
    apply_atomically(op::Add{}, data + first + offset, static_cast<double>(value));
  }
};

// Neither launches anything for a copy with no elements.
void clear_wide_sums(Queue& queue, const WideSums& sums);
void add_wide_sums(Queue& queue, const WideSums& sums, float* out);

}  // namespace strew::detail::gpu
