// A mean is rounded at the scale of its terms, which may be far larger than their differences. So
// after subtracting a mean, these gradients also subtract the mean of what is left.
#include <cstdint>

#include "strew/ops/gradients.h"
#include "strew/ops/internal/arguments.h"
#include "strew/ops/lowering/gradient_steps.h"
#include "strew/ops/lowering/sample.h"

namespace strew {
namespace detail {
namespace {

// The arguments that the three gradients share.
class Call {
 public:
  // `saved` is the forward pass's `src` or result.
  Call(const char* op, const Context& context, const View& of_src, const ConstView& gradient,
       const Index& index, const Argument& saved)
      : op_(op), context_(context), index_(index), of_src_(of_src) {
    const ConstView entries = entries_of(index);
    const Argument out{"of_src", of_src_};
    const Argument given{"gradient", gradient};
    status = check_arguments(op, context, {out}, {given, {"index", entries}, saved});
    if (status.ok()) status = check_floats(op, {out, given, saved});
    if (status.ok()) status = check_same_shape(op, saved, out);
    wide = widest_accumulator({out, given, saved});
  }

  bool analyse(const Argument& by_slot, const StatisticOptions& options) {
    if (status.ok()) {
      status = form.analyse(op_, context_, index_, by_slot, {"of_src", of_src_},
                            {options.dim, options.bounds, options.sorted});
    }
    return status.ok();
  }

  Status status;
  IndexForm form;
  DType wide;

 private:
  const char* op_;
  const Context& context_;
  const Index& index_;
  ConstView of_src_;
};

// For a statistic with a row for each slot, whose gradient reduces `src` again.
template <class Steps>
Status from_samples(const char* op, const Context& context, const View& of_src,
                    const ConstView& gradient, const Index& index, const ConstView& src,
                    const StatisticOptions& options, Steps steps) {
  Call call(op, context, of_src, gradient, index, {"src", src});
  if (!call.analyse({"gradient", gradient}, options)) return call.status;
  const Samples samples(ContextAccess::backend(context), call.form, gradient, src, call.wide,
                        options.exact);
  return execute(context, op, [&](OpExecutor& exec) {
    const Elements to = exec.output(of_src, samples.form().update_axes());
    const Elements given = exec.input(gradient, samples.form().slot_axes());
    samples.for_each(exec, [&](const Sample& sample) {
      steps(sample, Formulas(exec, sample.placement(), sample.slot_grid(), call.wide),
            sample.part_of(to), Operand{sample.part_of(given)});
    });
  });
}

}  // namespace
}  // namespace detail

Status scatter_softmax_gradient(const Context& context, const View& of_src,
                                const ConstView& gradient, const Index& index,
                                const ConstView& result, std::int64_t slots,
                                const StatisticOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "scatter_softmax_gradient";
  const Argument saved{"result", result};
  Call call(kOp, context, of_src, gradient, index, saved);
  ConstView by_slot;
  if (call.status.ok()) call.status = check_same_shape(kOp, {"gradient", gradient}, saved);
  if (call.status.ok()) call.status = softmax_slots(kOp, index, saved, options.dim, slots, by_slot);
  if (call.status.ok()) call.status = check_nan_policy(kOp, options.nan, /*is_variance=*/false);
  if (!call.analyse({"the slots", by_slot}, options)) return call.status;

  ConstView terms_like = of_src;
  by_slot.dtype = call.wide;
  terms_like.dtype = options.logarithm ? gradient.dtype : call.wide;
  const SlotSums sums(ContextAccess::backend(context), call.form, by_slot, terms_like,
                      options.exact);
  return execute(context, kOp, [&](OpExecutor& exec) {
    const IndexForm& form = sums.form();
    const Placement placement = sums.place(exec);
    const Formulas formulas(exec, placement, form.slot_grid(), call.wide);
    const auto totals_of = [&](const Elements& terms) {
      return formulas.table(sums.sum(exec, placement, terms));
    };
    const Elements to = exec.output(of_src, form.update_axes());
    const Operand given{exec.input(gradient, form.update_axes())};
    const Operand softmax{exec.input(result, form.update_axes())};
    if (options.logarithm) {
      return formulas.over_updates(to, Formula::minus_scaled_exp,
                                   {given, softmax, totals_of(given.values)});
    }
    const Elements terms = to.dtype == call.wide ? to : exec.scratch(call.wide, form.update_grid());
    formulas.over_updates(terms, Formula::scaled_distance, {softmax, given});
    const Operand mean = totals_of(terms);
    formulas.over_updates(terms, Formula::scaled_distance, {softmax, given, mean});
    formulas.over_updates(to, Formula::scaled_distance, {softmax, given, mean, totals_of(terms)});
  });
}

Status scatter_logsumexp_gradient(const Context& context, const View& of_src,
                                  const ConstView& gradient, const Index& index,
                                  const ConstView& src, const StatisticOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "scatter_logsumexp_gradient";
  if (Status status = check_nan_policy(kOp, options.nan, /*is_variance=*/false); !status.ok())
    return status;
  return from_samples(
      kOp, context, of_src, gradient, index, src, options,
      [](const Sample& sample, const Formulas& formulas, const Elements& to, const Operand& given) {
        // It is the softmax times the slot's gradient, which is put into the softmax's divisor.
        const Exponentials found = sample.exponentials(/*wants_empty=*/true);
        formulas.over_slots(found.sums, Formula::quotient, {{{found.sums}, given}});
        sample.normalize(to, found, /*logarithm=*/false);
      });
}

Status scatter_var_gradient(const Context& context, const View& of_src, const ConstView& gradient,
                            const Index& index, const ConstView& src,
                            const StatisticOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "scatter_var_gradient";
  if (Status status = check_nan_policy(kOp, options.nan, /*is_variance=*/true); !status.ok())
    return status;
  return from_samples(
      kOp, context, of_src, gradient, index, src, options,
      [&](const Sample& sample, const Formulas& formulas, const Elements& to,
          const Operand& given) {
        const Means means = sample.means(options.nan);
        const Elements slopes = formulas.by_slot();
        formulas.over_slots(
            slopes, Formula::variance_slope,
            {given, {means.counts.numbers, /*is_table=*/false, means.counts.batches_each}},
            options.correction);
        formulas.over_updates(to, Formula::scaled_distance,
                              {formulas.table(slopes),
                               {sample.values()},
                               formulas.table(means.centres),
                               formulas.table(means.offsets)});
        if (options.nan == Nan::skip)
          formulas.over_updates(to, Formula::where_number, {{{sample.values()}, {to}}});
      });
}

}  // namespace strew
