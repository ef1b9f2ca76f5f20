#include "strew/ops/scatter.h"

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/reduction_checks.h"
#include "strew/ops/lowering/scatter_steps.h"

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

  const ScatterSteps steps(context, form, out, src, reduce, options);
  return execute(context, op, [&](OpExecutor& exec) { steps.run(exec); });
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
