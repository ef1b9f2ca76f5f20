// The entry point of the segmented and grouped strategies. tile_walk.h reduces the segments.
#pragma once

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// With `may_sort` this is the grouped strategy. Defined in one translation unit for each T.
template <class T>
void scatter_by_segments(Queue& queue, const Problem& problem, bool may_sort, Arena& arena);

}  // namespace strew::detail::gpu
