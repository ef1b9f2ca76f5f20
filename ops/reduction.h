// Builds every reduction and option from the four folds that the strategies know, and jobs.
#pragma once

#include <cstdint>
#include <optional>

#include "strew/ops/arguments.h"
#include "strew/ops/run.h"
#include "strew/ops/scatter.h"

namespace strew::detail {

// One reduction, on tensors that are already batches of rows.
struct RowReduction {
  Reduce reduce;
  const ScatterOptions& options;
  Placement placement;  // Resolved, unless the reduction is one step or a plain exact sum.
  Elements out;
  Elements values;
  Grid value_grid;
  Elements positions = {};  // If the options ask for them.
  std::int64_t position_step = 1;
  std::int64_t position_count = 1;
  std::optional<Gathering> gathering = {};
  bool may_lack_sources = false;  // Some updates' rows may be dropped or bad.
  bool sums_in_f64 = false;       // For a sum of floats, whatever the dtype of `out`.
};

// Whether the dtypes, reduction and options go together.
Status check_reduction(const char* op, const Argument& out, const Argument& src, Reduce reduce,
                       const ScatterOptions& options);

// The fold that does the whole of a reduction, straight into `out`, if there is one.
std::optional<Fold> single_fold(DType out, DType src, Reduce reduce, const ScatterOptions& options);

// The same once `out` has its fill, where that changes no result but for the sign of a zero sum.
std::optional<Fold> fold_after_fill(DType out, DType src, Reduce reduce, ScatterOptions options);

// Whether a back end that is able to could find the extremes and their positions in one step.
bool has_plain_positions(DType out, DType src, const ScatterOptions& options);

bool is_exact_sum(DType out, Reduce reduce, const ScatterOptions& options);

// One that writes nothing before its reduction has checked the index.
bool is_plain_exact_sum(DType out, Reduce reduce, const ScatterOptions& options);

// f32, f64, i32 or i64.
DType accumulator_for(DType out, Reduce reduce);

// The values themselves if they are of that dtype, and else a packed copy in it.
Elements converted(Run& run, const Elements& values, Grid grid, DType dtype);

// The values themselves if the strategies can reduce them into `accumulator`, and else a copy in
// it.
Elements reducible(Run& run, const Elements& values, Grid grid, DType accumulator);

// How many updates each slot receives, as i64 that every batch and column share.
Elements count_updates(Run& run, const Placement& placement);

void reduce_rows(Run& run, const RowReduction& reduction);

}  // namespace strew::detail
