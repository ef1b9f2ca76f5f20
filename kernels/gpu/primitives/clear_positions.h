// Writes -1 over the positions of slots that have no winner.
#pragma once

#include <algorithm>
#include <cstdint>
#include <variant>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/primitives/for_each_place.h"

namespace strew::detail::gpu {

struct ClearPositions {
  Elements positions;
  const bool* has_winner;
  std::int64_t width;
  std::int64_t lanes;

  __device__ void operator()(Place at, const FaultRecord& /*faults*/) const {
    if (has_winner != nullptr && has_winner[at.row]) return;
    for (; at.column < width; at.column += lanes) positions.get<std::int64_t>(at) = -1;
  }
};

// `has_winner` has a flag for each slot. If it is null, every position is cleared.
inline void clear_positions(Queue& queue, const Problem& problem, const bool* has_winner) {
  // With few threads to a row, its flag is read few times. This many still write whole lines.
  constexpr std::int64_t kLeastLanes = 16;
  const std::int64_t columns_each = has_winner != nullptr ? 16 : 1;
  const std::int64_t lanes =
      std::min(problem.width, round_up(ceil_div(problem.width, columns_each), kLeastLanes));
  for_each_place(
      queue, {problem.batches, problem.slots, lanes},
      ClearPositions{problem.get<ArgReduce>().positions, has_winner, problem.width, lanes});
}

}  // namespace strew::detail::gpu
