// Finds the distinct keys, and ranks every key among them.
//
// The keys go into a hash set, and only its members are sorted. Each member's cell is then
// overwritten with its rank, which every key reads from the cell that it found.
#pragma once

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/unique.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

void run_unique(Queue& queue, const UniqueProblem& problem, Arena& arena);

}  // namespace strew::detail::gpu
