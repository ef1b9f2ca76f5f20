// Steps that prepare what a reduction reads.
#pragma once

#include "strew/ops/internal/op_executor.h"

namespace strew::detail {

// The values themselves if they are of that dtype, and else a packed copy in it.
Elements converted(OpExecutor& exec, const Elements& values, Grid grid, DType dtype);

// The values themselves if the strategies can reduce them into `accumulator`, and else a copy in
// that dtype.
Elements reducible(OpExecutor& exec, const Elements& values, Grid grid, DType accumulator);

// How many updates each slot receives, as i64 that every batch and column share. With an
// IndexByBatch, each group of the batches has its own.
Elements count_updates(OpExecutor& exec, const Placement& placement, std::int64_t batches = 1);

// One i64 for each slot, seen as the same value in every batch and column.
inline Elements for_each_slot(const Elements& counts) { return {counts.data, DType::i64, 0, 1, 0}; }

}  // namespace strew::detail
