#include "strew/ops/scatter.h"

#include <optional>
#include <utility>

#include "strew/ops/arguments.h"
#include "strew/ops/errors.h"
#include "strew/ops/layout.h"
#include "strew/ops/placement.h"
#include "strew/ops/reduction.h"

namespace strew {
namespace detail {
namespace {

// Whether the back end would take a special form in one step: by element, with positions, or both.
bool is_preferred(const Context& context, const IndexForm& form, const View& out,
                  const ConstView& src, const ScatterOptions& options) {
  if (element_count(out) == 0 || element_count(src) == 0) return false;
  const Grid grid = form.update_grid();
  Placement sizes{{}, grid.rows, static_cast<Slot>(form.slot_grid().rows)};
  sizes.by_element = form.is_by_element();
  Problem problem = problem_of("", Fold::sum, sizes, grid.batches, grid.width, {nullptr, out.dtype},
                               {nullptr, src.dtype});
  if (options.positions) problem.summary = Locating{};
  return ContextAccess::backend(context).prefers(problem, options.strategy);
}

// With only two tensors to agree, this takes more layouts in place than the general steps do,
// column-major ones among them.
Problem problem_along_dim(Run& run, Fold fold, const Placement& placement, int dim, View out,
                          ConstView src) {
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
  return problem_of(run.op(), fold, placement, shape.batches, shape.width,
                    rows(out, shape.out_batch_stride), rows(src, shape.src_batch_stride));
}

// The common case.
void fold_along_dim(Run& run, Fold fold, const IndexForm& form, const View& out,
                    const ConstView& src, const ScatterOptions& options) {
  const int dim = form.dim();
  const Placement placement = form.place(run);
  Problem problem = problem_along_dim(run, fold, placement, dim, out, src);

  // Columns of values that go into rows collapse to a batch for each column, and each batch would
  // meet every cache line of the output. They are better taken as they lie, or else transposed.
  if (problem.width == 1 && problem.batches > 1 && problem.out.batch_stride == 1) {
    constexpr std::int64_t kFewElements = 1 << 14;
    Problem across = problem;
    across.width = std::exchange(across.batches, 1);
    across.value_column_stride = problem.values.batch_stride;
    if (across.slots == 1) across.out.row_stride = across.width;
    if (run.backend().prefers(across, options.strategy)) {
      problem = across;
    } else if (src.rank == 2 && src.strides[dim] == 1 && element_count(src) > kFewElements) {
      problem = problem_along_dim(run, fold, placement, dim, out, run.packed_input(src, dim));
    }
  }
  run.reduce(problem, {options.strategy, options.chosen});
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
  const bool is_one_fold = fold || fold_after_fill(target.dtype, source.dtype, reduce, options);
  const bool may_locate = has_plain_positions(target.dtype, source.dtype, options);
  if (is_one_fold || may_locate) {
    const std::optional<IndexForm> by_element = form.by_element(target, source);
    if (by_element && is_preferred(context, *by_element, target, source, options))
      form = *by_element;
  }
  const bool is_one_step =
      is_one_fold || (may_locate && is_preferred(context, form, target, source, options));
  const bool is_checked_in_time =
      (is_one_step || is_plain_exact_sum(target.dtype, reduce, options)) &&
      element_count(target) != 0;
  return execute(context, op, [&](Run& run) {
    if (fold && form.lies_along_dim())
      return fold_along_dim(run, *fold, form, target, source, options);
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
