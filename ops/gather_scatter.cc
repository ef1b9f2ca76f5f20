#include <algorithm>
#include <cstdint>

#include "strew/ops/arguments.h"
#include "strew/ops/errors.h"
#include "strew/ops/placement.h"
#include "strew/ops/reduction.h"
#include "strew/ops/scatter.h"

namespace strew {
namespace detail {
namespace {

constexpr const char* kOp = "gather_scatter";

// `updates` has the shape that the messages would have.
Status check_weights(const Argument& weights, const Argument& updates, int dim) {
  const ConstView& view = weights.view;
  if (is_integer(view.dtype) || is_complex(view.dtype) || is_integer(updates.view.dtype)) {
    return invalid(kOp, weights, " must be floats, and so must the ", updates, " that they weigh");
  }
  if (view.rank >= 1 && dim + view.rank <= updates.view.rank &&
      std::equal(view.shape.begin(), view.shape.begin() + view.rank,
                 updates.view.shape.begin() + dim)) {
    return {};
  }
  return invalid(kOp, weights, " must have the axes of the ", updates, " from axis ", dim,
                 ", or the first few of those");
}

Gathering prepare(Run& run, const Messages& messages, Grid source, std::int64_t updates,
                  DType product, DType accumulator, Bounds bounds) {
  const auto source_rows = static_cast<Slot>(source.rows);
  Gathering gathering{source_rows, source.width, messages.src_index.has_value()};
  if (messages.src_index) {
    const Grid grid{1, updates, 1};
    const ResolvedIndex rows = resolved_index(run, updates, source_rows);
    run.each(grid, ResolveIndex{{kOp, "src_index", run.input(*messages.src_index, {0, 1}), bounds},
                                grid,
                                source_rows,
                                rows});
    gathering.rows = rows.map();
  }
  if (messages.weights && source.width != 0) {
    const Grid grid = grid_of(*messages.weights, {0, 1});
    const Elements weights = run.input(run.packed_input(*messages.weights), {0, 1});
    gathering.weights =
        converted(run, converted(run, weights, grid, product), grid, accumulator).data;
    gathering.rounds_to_f32 = product != accumulator;
    gathering.heads = grid.width;
    gathering.head_width = source.width / grid.width;
  }
  return gathering;
}

}  // namespace
}  // namespace detail

Status gather_scatter(const Context& context, const View& out, const Index& index,
                      const ConstView& src, const Messages& messages, Reduce reduce,
                      const ScatterOptions& options) {
  using namespace detail;
  const ConstView out_view = out;
  const ConstView entries = entries_of(index);
  const ConstView src_index = or_empty(messages.src_index);
  const ConstView weights = or_empty(messages.weights);
  const Argument out_argument{"out", out_view};
  const Argument src_argument{"src", src};
  const Argument rows_argument{"src_index", src_index};
  const ConstView fallbacks = or_empty(options.fallbacks);
  int dim = options.dim;
  Status status =
      check_arguments(kOp, context, {out_argument, {"fallbacks", fallbacks}},
                      {{"index", entries}, src_argument, rows_argument, {"weights", weights}});
  if (status.ok()) status = check_reduction(kOp, out_argument, src_argument, reduce, options);
  if (status.ok()) status = normalize_dim(kOp, src_argument, dim);
  if (status.ok()) status = check_slots(kOp, src_argument, src.shape[dim]);
  if (status.ok() && messages.src_index) status = check_line(kOp, rows_argument);
  if (!status.ok()) return status;
  if (reduce == Reduce::mul || reduce == Reduce::assign || options.nan == Nan::skip ||
      options.positions) {
    return error(Status::Code::unimplemented, kOp,
                 "it has no mul, assign, positions or skipping of NaN");
  }

  ConstView updates = src;
  if (messages.src_index) updates.shape[dim] = src_index.shape[0];
  const Argument updates_argument{"messages", updates};
  if (!has_sane_size(packed_like(updates, 0)))
    return invalid(kOp, updates_argument, " would span more than 2^56 elements");
  IndexForm form;
  status = form.analyse(kOp, context, index, out_argument, updates_argument,
                        {dim, options.bounds, options.sorted});
  if (status.ok() && !form.lies_along_dim())
    status = invalid(kOp, "the index must lie along one axis");
  if (status.ok() && messages.weights)
    status = check_weights({"weights", weights}, updates_argument, dim);
  if (!status.ok()) return status;

  const View target = as_reals(out);
  const ConstView source = as_reals(src);
  const Grid grid = grid_of(source, form.update_axes());
  return execute(context, kOp, [&](Run& run) {
    const Placement placement = form.resolve(run);
    // An exact sum has the same terms whatever it is rounded to.
    const DType product = accumulator_for(
        is_exact_sum(target.dtype, reduce, options) ? source.dtype : target.dtype, reduce);
    const Gathering gathering = prepare(run, messages, grid, placement.updates, product,
                                        accumulator_for(target.dtype, reduce), options.bounds);
    RowReduction reduction{reduce,
                           options,
                           placement,
                           run.output(target, form.slot_axes()),
                           run.input(source, form.update_axes()),
                           grid};
    reduction.gathering = gathering;
    reduce_rows(run, reduction);
  });
}

}  // namespace strew
