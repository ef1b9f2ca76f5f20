#include "strew/ops/scatter.h"

#include <optional>

#include "strew/ops/arguments.h"
#include "strew/ops/errors.h"
#include "strew/ops/layout.h"
#include "strew/ops/placement.h"
#include "strew/ops/reduction.h"

namespace strew {
namespace detail {
namespace {

// The common case. With only two tensors to agree, it takes more layouts in place than the general
// steps do, column-major ones among them.
void fold_along_dim(Run& run, Fold fold, const IndexForm& form, View out, ConstView src,
                    const ScatterOptions& options) {
  const int dim = form.dim();
  std::optional<Collapsed> collapsed = collapse(out, src, dim);
  if (!collapsed) {
    out = run.packed_output(out, dim);
    src = run.packed_input(src, dim);
    collapsed = collapse(out, src, dim);
  }
  Collapsed shape = collapsed.value_or(Collapsed{});
  if (element_count(out) == 0) shape.width = 0;
  // An axis of one element may have any stride, and an odd one would rule out vectors.
  const auto rows = [&](const ConstView& view, std::int64_t batch_stride) {
    return Elements{const_cast<void*>(view.data), view.dtype, batch_stride,
                    view.shape[dim] > 1 ? view.strides[dim] : shape.width};
  };
  run.reduce(problem_of(run.op(), fold, form.place(run), shape.batches, shape.width,
                        rows(out, shape.out_batch_stride), rows(src, shape.src_batch_stride)),
             {options.strategy, options.chosen});
}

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
  const std::optional<Fold> fold = single_fold(target.dtype, source.dtype, reduce, options);
  return execute(context, op, [&](Run& run) {
    if (fold && form.lies_along_dim())
      return fold_along_dim(run, *fold, form, target, source, options);
    const bool is_checked_in_time =
        (is_plain_exact_sum(target.dtype, reduce, options) ||
         fold_after_fill(target.dtype, source.dtype, reduce, options)) &&
        element_count(target) != 0;
    reduce_rows(run,
                {reduce, options, is_checked_in_time ? form.place(run) : form.resolve(run),
                 run.output(target, form.slot_axes()), run.input(source, form.update_axes()),
                 grid_of(source, form.update_axes()),
                 options.positions ? run.output(*options.positions, form.slot_axes()) : Elements{},
                 form.position_step(), form.position_count()});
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
