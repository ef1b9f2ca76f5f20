// Steps that prepare what a reduction reads.
#pragma once

#include <cstdint>
#include <optional>

#include "strew/ops/internal/op_executor.h"

namespace strew::detail {

// The values themselves if they are of that dtype, and else a packed copy in it.
Elements converted(OpExecutor& exec, const Elements& values, Grid grid, DType dtype);

// The values themselves if the strategies can reduce them into `accumulator`, and else a copy in
// that dtype.
Elements reducible(OpExecutor& exec, const Elements& values, Grid grid, DType accumulator);

// Folds one i64 for each update into results that start at `start`, or counts the updates if there
// are no marks. Every batch and column shares the results, except that with an IndexByBatch each
// group of the batches has its own.
Elements fold_marks(OpExecutor& exec, const Placement& placement, std::int64_t batches, Fold fold,
                    const std::optional<Elements>& marks, std::int64_t start, Choice choice = {});

// How many updates each slot receives, in that form.
Elements count_updates(OpExecutor& exec, const Placement& placement, std::int64_t batches = 1);

// The same for an index along one axis, without the updates that have no source.
Elements count_messages(OpExecutor& exec, const Placement& placement, const AxisIndex& rows,
                        Slot sources);

// How an elementwise kernel over the updates in `grid` reads the index. It has no bags or bins.
SlotLookup lookup_for(const char* op, const Placement& placement, Grid grid);

// For an op that writes before it reduces, or that only reads by the index. `grid` is the updates'.
void check_index_first(OpExecutor& exec, const Placement& placement, Grid grid);

// Runs the kernel, in the largest pieces that the addresses of its rows allow.
void take_rows(OpExecutor& exec, Grid grid, TakeRows kernel);

// One i64 for each slot, seen as the same value in every batch and column.
inline Elements for_each_slot(const Elements& counts) { return {counts.data, DType::i64, 0, 1, 0}; }

}  // namespace strew::detail
