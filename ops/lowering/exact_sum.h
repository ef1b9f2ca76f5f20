// The steps of an exact sum or mean: an estimate in f64 with an error bound, and then a fallback
// for the elements whose rounding the bound cannot decide.
#pragma once

#include "strew/ops/internal/op_executor.h"
#include "strew/ops/scatter.h"

namespace strew::detail {

// `sum` is a problem into the rounding's output. Of the options, it takes the strategy and the
// count of fallbacks.
void sum_exactly(OpExecutor& exec, const Problem& sum, const Rounding& rounding,
                 const ScatterOptions& options);

// The same sum, but into a packed table of such cells, with its values converted to f32 or f64.
Problem into_table(OpExecutor& exec, Problem problem, void* table, const Mode& cells);

}  // namespace strew::detail
