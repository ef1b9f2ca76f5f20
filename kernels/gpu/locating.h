// Extremes and their positions by atomics, in one pass. A value's rank and its position make one
// 64-bit bid, and the highest for each element is kept where its position will be.
#pragma once

#include <cstdint>
#include <variant>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/policies.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/queue.h"

namespace strew::detail::gpu {

// No bid is negative, so each beats the -1 that the positions start from.
inline constexpr int kPositionBits = 31;

inline bool can_bid(const Problem& problem) {
  return std::holds_alternative<Locating>(problem.summary) &&
         accumulator_size(problem.dtype) == 4 && problem.updates >> kPositionBits == 0;
}

// The maximum of the bids. Its values are still the problem's own.
inline Problem auction_for(Problem problem) {
  const Elements positions = std::get<Locating>(problem.summary).positions;
  problem.dtype = DType::i64;
  problem.fold = Fold::max;
  problem.out = {positions.data, positions.batch_stride, positions.row_stride};
  problem.summary = Summary{};
  return problem;
}

// Direct, privatized or partitioned, for a problem that can bid.
void locate_by_atomics(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena);

}  // namespace strew::detail::gpu
