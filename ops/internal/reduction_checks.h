// Checks that are common to the ops that take ScatterOptions.
#pragma once

#include "strew/ops/internal/arguments.h"
#include "strew/ops/scatter.h"

namespace strew::detail {

// Whether the dtypes, reduction and options go together.
Status check_reduction(const char* op, const Argument& out, const Argument& src, Reduce reduce,
                       const ScatterOptions& options);

}  // namespace strew::detail
