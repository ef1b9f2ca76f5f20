// The steps of an exact sum or mean: a cheap path, and then a fallback for what that leaves in
// doubt.
#pragma once

#include "strew/ops/run.h"
#include "strew/ops/scatter.h"

namespace strew::detail {

// `sum` is a problem into the rounding's output. Of the options, it takes the strategy and the
// count of fallbacks.
void sum_exactly(Run& run, const Problem& sum, const Rounding& rounding,
                 const ScatterOptions& options);

// Makes a sum one into a packed table, with its values in f32 or f64.
Problem into_table(Run& run, Problem problem, void* table, const Exactness& cells);

}  // namespace strew::detail
