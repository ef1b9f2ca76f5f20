// The entry point of the direct strategy for a problem that has an epilogue. Each block owns some
// slots, finds their updates, and writes each result once. That takes one launch, or two for
// offsets, and no sort or atomics on the output.
//
// Fast for short bags at any size, since those updates need no finding. For an index,
// every block reads all of it, so it is fast only for a few thousand updates, or for the batches of
// scalars that tables.h takes.
#pragma once

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// For a problem that suits_owners() or suits_owned_tables(). Defined in one translation unit for
// each float T.
template <class T>
void reduce_by_owners(Queue& queue, const Problem& problem, Arena& arena);

}  // namespace strew::detail::gpu
