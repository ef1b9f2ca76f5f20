// An arg-reduce by atomics, in one pass. A value's rank and its position are packed into one 64-bit
// key, so that the largest key has the best value and the lowest position. Each element's largest
// key is kept where its position will be.
#pragma once

#include "strew/kernels/common/problem.h"

namespace strew::detail::gpu {

// No key is negative, so each beats the -1 that the positions start from.
inline constexpr int kPositionBits = 31;

inline bool can_pack_keys(const Problem& problem) {
  return problem.is<ArgReduce>() && accumulator_size(problem.dtype) == 4 &&
         problem.updates >> kPositionBits == 0;
}

// The maximum of the keys, as a problem. Its `values` still point to the unpacked values.
inline Problem max_of_keys(Problem problem) {
  const Elements positions = problem.get<ArgReduce>().positions;
  problem.dtype = DType::i64;
  problem.fold = Fold::max;
  problem.out = {positions.data, positions.batch_stride, positions.row_stride};
  problem.mode = Mode{PlainFold{}};
  return problem;
}

}  // namespace strew::detail::gpu
