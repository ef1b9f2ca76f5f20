#include <cstdint>

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/folds.h"
#include "strew/ops/internal/messages.h"
#include "strew/ops/internal/reduction_checks.h"
#include "strew/ops/lowering/operands.h"
#include "strew/ops/lowering/reduction.h"
#include "strew/ops/lowering/route.h"
#include "strew/ops/scatter.h"

namespace strew {
namespace detail {
namespace {

constexpr const char* kOp = "gather_scatter";

Gathering prepare(OpExecutor& exec, const Messages& messages, const IndexForm& sources, Grid source,
                  DType product, DType accumulator) {
  Gathering gathering{static_cast<Slot>(source.rows), source.width, messages.src_index.has_value()};
  if (messages.src_index) gathering.rows = sources.resolve(exec).line();
  if (messages.weights && source.width != 0) {
    const Grid grid = grid_of(*messages.weights, {0, 1});
    const Elements weights = exec.input(exec.packed_input(*messages.weights), {0, 1});
    gathering.weights =
        converted(exec, converted(exec, weights, grid, product), grid, accumulator).data;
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
  const ConstView src_index =
      messages.src_index ? entries_of(*messages.src_index) : or_empty<ConstView>({});
  const ConstView weights = or_empty(messages.weights);
  const Argument out_argument{"out", out_view};
  const Argument src_argument{"src", src};
  const ConstView fallbacks = or_empty(options.fallbacks);
  Status status = check_arguments(
      kOp, context, {out_argument, {"fallbacks", fallbacks}},
      {{"index", entries}, src_argument, {"src_index", src_index}, {"weights", weights}});
  if (status.ok()) status = check_reduction(kOp, out_argument, src_argument, reduce, options);
  if (!status.ok()) return status;
  if (reduce == Reduce::mul || reduce == Reduce::assign || options.nan == Nan::skip ||
      options.positions) {
    return error(Status::Code::unimplemented, kOp,
                 "it has no mul, assign, positions or skipping of NaN");
  }

  MessageForms forms;
  status = forms.analyse(kOp, context, index, out_argument,
                         messages.src_index ? &*messages.src_index : nullptr, src_argument,
                         messages.weights, {options.dim, options.bounds, options.sorted});
  if (!status.ok()) return status;

  const IndexForm& form = forms.slots;
  const View target = as_reals(out);
  const ConstView source = as_reals(src);
  const Grid grid = grid_of(source, form.update_axes());
  const Route route = lower({target.dtype, source.dtype, reduce, options});
  // An exact sum has the same terms whatever it is rounded to.
  const DType product = route.method == Route::Method::exact_sum
                            ? accumulator_for(source.dtype, reduce)
                            : route.accumulator;
  return execute(context, kOp, [&](OpExecutor& exec) {
    const Placement placement = form.resolve(exec);
    const Gathering gathering =
        prepare(exec, messages, forms.sources, grid, product, route.accumulator);
    RowReduction reduction{options, placement, exec.output(target, form.slot_axes()),
                           exec.input(source, form.update_axes()), grid};
    reduction.gathering = gathering;
    reduction.may_lack_sources =
        messages.src_index && (options.bounds != Bounds::clip || grid.rows == 0 ||
                               messages.src_index->form() == Index::Form::plan);
    reduce_rows(exec, route, reduction);
  });
}

}  // namespace strew
