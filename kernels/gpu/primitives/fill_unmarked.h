// Fills the rows of the slots that an earlier kernel has not marked as written.
#pragma once

#include <cstdint>

#include "strew/kernels/gpu/runtime/queue.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail::gpu {

// `marks` has a flag for each row of the grid. If it is null, every row is filled.
void fill_unmarked(Queue& queue, const Elements& rows, Grid grid, std::uint64_t bits,
                   const bool* marks);

// Writes -1 over the positions of an ArgReduce.
inline void clear_positions(Queue& queue, const Problem& problem, const bool* has_winner) {
  fill_unmarked(queue, problem.get<ArgReduce>().positions,
                {problem.batches, problem.slots, problem.width}, ~std::uint64_t{0}, has_winner);
}

}  // namespace strew::detail::gpu
