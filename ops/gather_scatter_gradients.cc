#include <cstdint>
#include <optional>

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/folds.h"
#include "strew/ops/internal/messages.h"
#include "strew/ops/internal/reduction_checks.h"
#include "strew/ops/lowering/contraction.h"
#include "strew/ops/lowering/gradient_steps.h"
#include "strew/ops/lowering/message_reduction.h"
#include "strew/ops/lowering/operands.h"
#include "strew/ops/message_gradients.h"

namespace strew {
namespace detail {
namespace {

constexpr const char* kOp = "gather_scatter_gradients";

struct Call {
  const MessageGradients& out;
  const ConstView& gradient;
  const std::optional<ConstView>& weights;
  const ScatterTensors& forward;
  const ScatterGradientOptions& options;
  const MessageForms& forms;
  DType wide;
};

// Each message that took part in a slot carries a share of the slot's gradient back.
class Steps : Call {
 public:
  Steps(OpExecutor& exec, const Call& call)
      : Call(call),
        exec_(exec),
        axes_(forms.slots.slot_axes()),
        heads_(weights ? grid_of(*weights, {0, 1}).width : 1),
        shares_(exec, forms.slots.slot_grid(), wide, exec.input(gradient, axes_),
                out.of_out ? std::optional(exec.output(*out.of_out, axes_)) : std::nullopt,
                options.include_self) {}

  // In each of these three, the first step finds any bad index.
  void of_sum() const {
    carry_back(gradient);
    shares_.of_sum([&] { return count(); });
  }

  void of_mean() const {
    const Elements shares = by_slot(share_dtype());
    shares_.of_mean(shares, count());
    carry_back(view_of(shares));
  }

  void of_extreme() const {
    const ContractOptions gated{
        options.dim, options.bounds, options.exact, {forward.result, forward.src, weights}};
    const Contraction contraction(exec_, forms, heads_, wide, gated);
    const Elements winners = by_slot(wide);
    contraction.sum_into_rows(winners, MessageSide::slot, {});
    const Elements shares = share_dtype() == wide ? winners : by_slot(share_dtype());
    shares_.of_extreme(shares, {winners}, exec_.input(or_empty(forward.result), axes_),
                       forward.old ? exec_.input(*forward.old, axes_) : Elements{});
    if (out.of_weights)
      contraction.sum_into_updates(*out.of_weights, {view_of(shares), forward.src});
    write_of_src(wide, [&](const View& sums) {
      contraction.sum_into_rows(exec_.output(sums, axes_), MessageSide::source,
                                {view_of(shares), {}, weights});
    });
  }

 private:
  // The loops that read the shares are quickest if all their rows have one dtype. But a share may
  // be too small for the range of a narrow float, where the sum of many is not.
  [[nodiscard]] DType share_dtype() const {
    return gradient.dtype == DType::bf16 ? DType::bf16
                                         : accumulator_for(gradient.dtype, Reduce::sum);
  }

  // write(sums) is given `of_src` if that has the dtype, and otherwise a copy.
  template <class Write>
  void write_of_src(DType dtype, Write write) const {
    if (out.of_src.dtype == dtype) return write(out.of_src);
    const Grid grid = forms.sources.slot_grid();
    const Elements sums = exec_.scratch(dtype, grid);
    View copy = out.of_src;
    copy.data = sums.data;
    copy.dtype = dtype;
    copy.strides = packed_like(copy, 0).strides;
    write(copy);
    exec_.convert(exec_.output(out.of_src, axes_), sums, grid);
  }

  [[nodiscard]] Elements by_slot(DType dtype) const {
    return exec_.scratch(dtype, forms.slots.slot_grid());
  }

  [[nodiscard]] ConstView view_of(const Elements& shares) const {
    ConstView view = packed_like(gradient, 0);
    view.data = shares.data;
    view.dtype = shares.dtype;
    return view;
  }

  [[nodiscard]] Operand count() const {
    const Placement sources = forms.sources.as_given(exec_);
    return {count_messages(exec_, forms.slots.as_given(exec_),
                           AxisIndex::of(kOp, forms.sources.name(), sources.line()),
                           sources.slots)};
  }

  // The gradient of `src` is a sum of messages with the two indices exchanged.
  void carry_back(const ConstView& shares) const {
    ScatterOptions sum{options.dim, options.bounds};
    sum.fill = 0;
    sum.exact = options.exact;
    const bool are_wider = size_of(shares.dtype) > size_of(out.of_src.dtype);
    write_of_src(are_wider ? shares.dtype : out.of_src.dtype, [&](const View& sums) {
      const MessageReduction transposed(exec_.backend(), {sums, shares, weights}, forms.sources,
                                        &forms.slots, Reduce::sum, sum);
      if (out.of_weights) {
        if (transposed.run_with_dots(exec_, or_empty(forward.src), *out.of_weights)) return;
        const ContractOptions plain;
        Contraction(exec_, forms, heads_, accumulator_for(out.of_weights->dtype, Reduce::sum),
                    plain)
            .sum_into_updates(*out.of_weights, {shares, forward.src});
      }
      transposed.run(exec_);
    });
  }

  OpExecutor& exec_;
  RowAxes axes_;
  std::int64_t heads_;
  Shares shares_;
};

Status check_kind(const MessageGradients& out, const Messages& messages, Reduce reduce,
                  const ScatterTensors& forward, const ScatterGradientOptions& options) {
  if (messages.scales || reduce == Reduce::mul || options.nan == Nan::skip)
    return invalid(kOp, "it takes no scales, products or skipped NaNs");
  if (out.of_weights && !(messages.weights && forward.src))
    return invalid(kOp, "of_weights needs the weights and the forward pass's src");
  return {};
}

}  // namespace
}  // namespace detail

Status gather_scatter_gradients(const Context& context, const MessageGradients& out,
                                const ConstView& gradient, const Index& index,
                                const Messages& messages, Reduce reduce,
                                const ScatterTensors& forward,
                                const ScatterGradientOptions& options) {
  using namespace detail;
  const Index src_index = messages.src_index.value_or(Index::fan_in(1));
  const ConstView views[] = {out.of_src,
                             or_empty(out.of_weights),
                             or_empty(out.of_out),
                             entries_of(index),
                             entries_of(src_index),
                             or_empty(messages.weights),
                             or_empty(forward.src),
                             or_empty(forward.result),
                             or_empty(forward.old)};
  const Argument of_src{"of_src", views[0]};
  const Argument of_weights{"of_weights", views[1]};
  const Argument of_out{"of_out", views[2]};
  const Argument by_slot{"gradient", gradient};
  const Argument weights{"weights", views[5]};
  const Argument src{"src", views[6]};
  const Argument result{"result", views[7]};
  const Argument old{"old", views[8]};
  Status status = check_arguments(
      kOp, context, {of_src, of_weights, of_out},
      {by_slot, {"index", views[3]}, {"src_index", views[4]}, weights, src, result, old});
  if (status.ok()) status = check_kind(out, messages, reduce, forward, options);
  if (status.ok()) status = check_forward(kOp, reduce, forward, options, of_src, by_slot);
  // NOLINTNEXTLINE(readability-suspicious-call-argument): the gradient is summed into `of_src`.
  if (status.ok()) status = check_reduction(kOp, of_src, by_slot, Reduce::sum, {});
  if (status.ok()) status = check_floats(kOp, {of_src, of_weights, of_out, src, result, old});
  if (status.ok() && out.of_weights) status = check_same_shape(kOp, of_weights, weights);
  if (status.ok() && out.of_out) status = check_same_shape(kOp, of_out, by_slot);
  MessageForms forms;
  if (status.ok()) {
    status = forms.analyse(kOp, context, index, by_slot, &src_index, of_src, messages.weights,
                           {options.dim, options.bounds});
  }
  if (!status.ok()) return status;

  // Ties are found in the type that the result was computed in.
  const DType wide = widest_accumulator({is_extreme(reduce) ? result : by_slot});
  const Call call{out, gradient, messages.weights, forward, options, forms, wide};
  return execute(context, kOp, [&](OpExecutor& exec) {
    const Steps steps(exec, call);
    if (is_extreme(reduce)) return steps.of_extreme();
    reduce == Reduce::mean ? steps.of_mean() : steps.of_sum();
  });
}

}  // namespace strew
