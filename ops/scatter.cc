#include "strew/ops/scatter.h"

#include <optional>

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/layout.h"
#include "strew/ops/internal/reduction_checks.h"
#include "strew/ops/lowering/along_dim.h"
#include "strew/ops/lowering/reduction.h"
#include "strew/ops/lowering/route.h"

namespace strew {
namespace detail {
namespace {

Status scatter(const char* op, const Context& context, const View& out, const Index& index,
               const ConstView& src, Reduce reduce, const ScatterOptions& options) {
  const ConstView out_view = out;
  const ConstView positions = or_empty(options.positions);
  const ConstView entries = entries_of(index);
  const Argument out_argument{"out", out_view};
  const Argument src_argument{"src", src};
  const ConstView fallbacks = or_empty(options.fallbacks);
  Status status = check_arguments(
      op, context, {out_argument, {"positions", positions}, {"fallbacks", fallbacks}},
      {{"index", entries}, src_argument});
  if (status.ok()) status = check_reduction(op, out_argument, src_argument, reduce, options);
  IndexForm form;
  if (status.ok()) {
    status = form.analyse(op, context, index, out_argument, src_argument,
                          {options.dim, options.bounds, options.sorted});
  }
  if (!status.ok()) return status;

  const View target = as_reals(out);
  const ConstView source = as_reals(src);
  const Route route = lower({target.dtype, source.dtype, reduce, options},
                            ContextAccess::backend(context), form, target, source);
  form = form_for(route, form, target, source);

  return execute(context, op, [&](OpExecutor& exec) {
    const Placement placement = place(exec, route, form);
    if (route.layout != Route::Layout::rows) {
      return fold_along_dim(exec, route, placement, form.dim(), target, source,
                            {options.strategy, options.chosen});
    }
    const std::optional<Elements> repeating =
        route.values_repeat ? as_repeating_rows(source, form.update_axes()) : std::nullopt;
    RowReduction reduction{options, placement, exec.output(target, form.slot_axes()),
                           repeating ? *repeating : exec.input(source, form.update_axes()),
                           grid_of(source, form.update_axes())};
    if (options.positions) reduction.positions = exec.output(*options.positions, form.slot_axes());
    reduction.position_step = form.position_step();
    reduction.position_count = form.position_count();
    reduce_rows(exec, route, reduction);
  });
}

}  // namespace
}  // namespace detail

Status scatter(const Context& context, const View& out, const Index& index, const ConstView& src,
               Reduce reduce, const ScatterOptions& options) {
  return detail::scatter("scatter", context, out, index, src, reduce, options);
}

Status scatter_add(const Context& context, const View& out, const Index& index,
                   const ConstView& src, const ScatterOptions& options) {
  return detail::scatter("scatter_add", context, out, index, src, Reduce::sum, options);
}

Status scatter_mul(const Context& context, const View& out, const Index& index,
                   const ConstView& src, const ScatterOptions& options) {
  return detail::scatter("scatter_mul", context, out, index, src, Reduce::mul, options);
}

Status scatter_mean(const Context& context, const View& out, const Index& index,
                    const ConstView& src, const ScatterOptions& options) {
  return detail::scatter("scatter_mean", context, out, index, src, Reduce::mean, options);
}

Status scatter_max(const Context& context, const View& out, const Index& index,
                   const ConstView& src, const ScatterOptions& options) {
  return detail::scatter("scatter_max", context, out, index, src, Reduce::max, options);
}

Status scatter_min(const Context& context, const View& out, const Index& index,
                   const ConstView& src, const ScatterOptions& options) {
  return detail::scatter("scatter_min", context, out, index, src, Reduce::min, options);
}

}  // namespace strew
