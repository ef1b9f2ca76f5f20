#include "strew/ops/lowering/along_dim.h"

#include <cstdint>
#include <optional>
#include <utility>

#include "strew/ops/internal/folds.h"
#include "strew/ops/internal/layout.h"

namespace strew::detail {

std::optional<Problem> collapsed_problem(const char* op, Fold fold, const Placement& placement,
                                         int dim, const ConstView& out, const ConstView& src) {
  const std::optional<Collapsed> shape =
      element_count(out) == 0 ? Collapsed{/*width=*/0} : collapse(out, src, dim);
  if (!shape) return std::nullopt;
  // An axis of one element may have any stride, and an odd one would rule out vectors.
  const auto rows = [&](const ConstView& view, std::int64_t batch_stride) {
    return Elements{const_cast<void*>(view.data), view.dtype, batch_stride,
                    view.shape[dim] > 1 ? view.strides[dim] : shape->width};
  };
  return folding_problem(op, fold, placement, shape->batches, shape->width,
                         rows(out, shape->out_batch_stride), rows(src, shape->src_batch_stride));
}

Problem batches_as_columns(Problem problem) {
  problem.width = std::exchange(problem.batches, 1);
  problem.source = Columns{problem.values.batch_stride};
  if (problem.slots == 1) problem.out.row_stride = problem.width;
  return problem;
}

void fold_along_dim(OpExecutor& exec, const Route& route, const Placement& placement, int dim,
                    View out, ConstView src, Choice choice) {
  const auto in_place = [&] {
    return collapsed_problem(exec.op(), fold_of(route.reduce), placement, dim, out, src);
  };
  if (route.layout == Route::Layout::transposed) src = exec.packed_input(src, dim);
  std::optional<Problem> problem = in_place();
  if (!problem) {
    // Packed tensors always collapse.
    out = exec.packed_output(out, dim);
    src = exec.packed_input(src, dim);
    problem = in_place();
  }
  if (!problem) return exec.refuse("a fault in Strew: packed tensors did not collapse");
  exec.reduce(route.layout == Route::Layout::columns ? batches_as_columns(*problem) : *problem,
              choice);
}

}  // namespace strew::detail
