// The last steps of a kernel whose threads own whole slots.
#pragma once

#include "strew/kernels/common/epilogue.h"
#include "strew/kernels/gpu/plans/owners.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// Every thread of the block calls it, with shared memory for a partial result each. Those of the
// first team then hold the whole.
template <class Partial>
__device__ void merge_across_teams(Partial& partial, Partial* partials, const OwnersPlan& plan) {
  __syncthreads();
  partials[threadIdx.x] = partial;
  __syncthreads();
  if (threadIdx.x >= plan.panel_lanes) return;
#pragma unroll 1
  for (unsigned other = 1; other < plan.teams(); ++other)
    partial.merge(partials[threadIdx.x + other * plan.panel_lanes]);
}

// For a slot that received nothing. `out` is the piece's first element in the output.
template <class Piece, class T>
__device__ void write_empty(const Epilogue& epilogue, void* out) {
  if (!epilogue.fills) return;
  visit_output<T>(epilogue.dtype, [&](auto zero) {
    using Out = decltype(zero);
    Piece::write(static_cast<Out*>(out), [&](int /*i*/) { return epilogue.fill<Out>(); });
  });
}

}  // namespace strew::detail::gpu
