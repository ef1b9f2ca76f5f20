// One fold by an index along one axis, which is the most common call. Only two tensors have to
// agree on a layout here, so it takes more layouts in place than reduction.h does.
#pragma once

#include <optional>

#include "strew/ops/internal/op_executor.h"
#include "strew/ops/lowering/route.h"

namespace strew::detail {

// The fold as a problem on the tensors as they lie, if their other axes collapse.
std::optional<Problem> collapsed_problem(const char* op, Fold fold, const Placement& placement,
                                         int dim, const ConstView& out, const ConstView& src);

// For a problem of width 1 whose batches are adjacent in the output: the same as one batch, with a
// source of Columns.
Problem batches_as_columns(Problem problem);

// For a route whose layout is not `rows`.
void fold_along_dim(OpExecutor& exec, const Route& route, const Placement& placement, int dim,
                    View out, ConstView src, Choice choice);

}  // namespace strew::detail
