#include "strew/ops/lowering/scatter_steps.h"

#include <optional>

#include "strew/ops/internal/layout.h"
#include "strew/ops/lowering/along_dim.h"
#include "strew/ops/lowering/reduction.h"

namespace strew::detail {

ScatterSteps::ScatterSteps(const Context& context, const IndexForm& form, const View& out,
                           const ConstView& src, Reduce reduce, const ScatterOptions& options)
    : options_(options),
      out_(as_reals(out)),
      src_(as_reals(src)),
      route_(lower({out_.dtype, src_.dtype, reduce, options}, ContextAccess::backend(context), form,
                   out_, src_)),
      form_(form_for(route_, form, out_, src_)) {}

void ScatterSteps::run(OpExecutor& exec, const IndexForm& form) const {
  const Placement placement = place(exec, route_, form);
  if (route_.layout != Route::Layout::rows) {
    return fold_along_dim(exec, route_, placement, form.dim(), out_, src_,
                          {options_.strategy, options_.chosen});
  }
  const std::optional<Elements> repeating =
      route_.values_repeat ? as_repeating_rows(src_, form.update_axes()) : std::nullopt;
  RowReduction reduction{options_, placement, exec.output(out_, form.slot_axes()),
                         repeating ? *repeating : exec.input(src_, form.update_axes()),
                         grid_of(src_, form.update_axes())};
  if (options_.positions) reduction.positions = exec.output(*options_.positions, form.slot_axes());
  reduction.position_step = form.position_step();
  reduction.position_count = form.position_count();
  reduce_rows(exec, route_, reduction);
}

}  // namespace strew::detail
