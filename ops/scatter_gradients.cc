#include <cstdint>

#include "strew/ops/gradients.h"
#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/folds.h"
#include "strew/ops/lowering/gradient_steps.h"
#include "strew/ops/lowering/operands.h"

namespace strew {
namespace detail {
namespace {

constexpr const char* kOp = "scatter_gradients";

// Each slot's gradient is split into equal shares, one for each value that took part in it. Then
// each of those values fetches its share.
class Steps {
 public:
  Steps(OpExecutor& exec, const SlotSums& sums, DType wide, const ScatterGradients& out,
        const ConstView& gradient, const ScatterTensors& forward,
        const ScatterGradientOptions& options)
      : exec_(exec),
        sums_(sums),
        form_(sums.form()),
        placement_(sums.place(exec)),
        formulas_(exec, placement_, form_.slot_grid(), wide),
        forward_(forward),
        include_self_(options.include_self),
        skips_nan_(options.nan == Nan::skip),
        has_of_out_(out.of_out),
        of_src_(exec.output(out.of_src, form_.update_axes())),
        of_out_(out.of_out ? exec.output(*out.of_out, form_.slot_axes()) : Elements{}),
        gradient_{by_slot(gradient)},
        src_{forward.src ? exec.input(*forward.src, form_.update_axes()) : Elements{}} {}

  void of_sum() const {
    if (has_of_out_ && include_self_) exec_.convert(of_out_, gradient_.values, form_.slot_grid());
    if (has_of_out_ && !include_self_) pass_where_empty(count());
    spread(gradient_.values);
  }

  void of_mean() const {
    const Operand counts = count();
    const double self = include_self_ ? 1 : 0;
    if (has_of_out_ && include_self_)
      formulas_.over_slots(of_out_, Formula::share, {gradient_, counts}, self);
    if (has_of_out_ && !include_self_) pass_where_empty(counts);
    // Shares that are only copied are rounded now, before the gather makes them many.
    const Elements shares =
        skips_nan_ ? formulas_.by_slot() : exec_.scratch(of_src_.dtype, form_.slot_grid());
    formulas_.over_slots(shares, Formula::share, {gradient_, counts}, self);
    spread(shares);
  }

  // The output first holds a mask of the winners, which any float can hold.
  void of_extreme() const {
    const Elements best = by_slot(or_empty(forward_.result));
    formulas_.over_updates(of_src_, skips_nan_ ? Formula::equals : Formula::ties,
                           {src_, formulas_.table(best)});
    const Operand winners{sums_.sum(exec_, placement_, of_src_)};
    Operand old_wins;
    if (include_self_) {
      old_wins.values = formulas_.by_slot();
      formulas_.over_slots(old_wins.values, Formula::ties,
                           {{{by_slot(or_empty(forward_.old))}, {best}}});
    }
    if (has_of_out_ && !include_self_) pass_where_empty(winners);
    const Elements shares = winners.values;
    formulas_.over_slots(shares, Formula::share, {gradient_, winners, old_wins});
    if (has_of_out_ && include_self_)
      formulas_.over_slots(of_out_, Formula::where_nonzero, {old_wins, {shares}});
    formulas_.over_updates(of_src_, Formula::where_nonzero, {{{of_src_}, formulas_.table(shares)}});
  }

 private:
  [[nodiscard]] Elements by_slot(const ConstView& view) const {
    return exec_.input(view, form_.slot_axes());
  }

  // How many updates each element of the result took in.
  [[nodiscard]] Operand count() const {
    if (skips_nan_) {
      formulas_.over_updates(of_src_, Formula::equals, {src_, src_});
      return {sums_.sum(exec_, placement_, of_src_)};
    }
    return {count_updates(exec_, placement_, form_.slot_grid().batches), /*is_table=*/false,
            form_.batches_each()};
  }

  // A slot that received nothing kept its old value.
  void pass_where_empty(const Operand& counts) const {
    formulas_.over_slots(of_out_, Formula::where_zero, {counts, gradient_});
  }

  void spread(const Elements& shares) const {
    if (skips_nan_)
      return formulas_.over_updates(of_src_, Formula::where_number,
                                    {src_, formulas_.table(shares)});
    const Grid grid = form_.update_grid();
    take_rows(exec_, grid,
              {lookup_for(kOp, placement_, grid), of_src_,
               converted(exec_, shares, form_.slot_grid(), of_src_.dtype), size_of(of_src_.dtype)});
  }

  OpExecutor& exec_;
  const SlotSums& sums_;
  const IndexForm& form_;
  Placement placement_;
  Formulas formulas_;
  const ScatterTensors& forward_;
  bool include_self_;
  bool skips_nan_;
  bool has_of_out_;
  Elements of_src_;
  Elements of_out_;
  Operand gradient_;
  Operand src_;
};

Status check_needs(Reduce reduce, const ScatterTensors& forward,
                   const ScatterGradientOptions& options) {
  if (options.nan > Nan::skip)
    return invalid(kOp, "unknown NaN policy ", static_cast<int>(options.nan));
  if (!is_extreme(reduce) && reduce != Reduce::sum && reduce != Reduce::mean)
    return invalid(kOp, "it takes sum, mean, min and max, not reduction ",
                   static_cast<int>(reduce));
  if (is_extreme(reduce) && !(forward.src && forward.result))
    return invalid(kOp, "a minimum or maximum needs the scatter's src and result");
  if (is_extreme(reduce) && options.include_self && !forward.old)
    return invalid(kOp, "include_self needs the old values. If the scatter had a fill, clear it");
  if (options.nan == Nan::skip && !forward.src)
    return invalid(kOp, "skipped NaNs need the scatter's src");
  return {};
}

}  // namespace
}  // namespace detail

Status scatter_gradients(const Context& context, const ScatterGradients& out,
                         const ConstView& gradient, const Index& index, Reduce reduce,
                         const ScatterTensors& forward, const ScatterGradientOptions& options) {
  using namespace detail;
  const ConstView views[] = {out.of_src,
                             or_empty(out.of_out),
                             entries_of(index),
                             or_empty(forward.src),
                             or_empty(forward.result),
                             or_empty(forward.old)};
  const Argument of_src{"of_src", views[0]};
  const Argument of_out{"of_out", views[1]};
  const Argument by_slot{"gradient", gradient};
  const Argument src{"src", views[3]};
  const Argument result{"result", views[4]};
  const Argument old{"old", views[5]};
  Status status = check_arguments(kOp, context, {of_src, of_out},
                                  {by_slot, {"index", views[2]}, src, result, old});
  if (status.ok()) status = check_needs(reduce, forward, options);
  if (status.ok()) status = check_floats(kOp, {of_src, of_out, by_slot, src, result, old});
  if (status.ok() && forward.src) status = check_same_shape(kOp, src, of_src);
  if (status.ok() && out.of_out) status = check_same_shape(kOp, of_out, by_slot);
  if (status.ok() && forward.result) status = check_same_shape(kOp, result, by_slot);
  if (status.ok() && forward.old) status = check_same_shape(kOp, old, by_slot);
  IndexForm form;
  if (status.ok())
    status = form.analyse(kOp, context, index, by_slot, of_src, {options.dim, options.bounds});
  if (!status.ok()) return status;

  ConstView counts = gradient;
  counts.dtype = widest_accumulator({of_src, of_out, by_slot, src, result, old});
  // Up to this many ones, a sum in f32 is exact in any order.
  constexpr std::int64_t kMostOnes = 1 << 24;
  const SlotSums sums(ContextAccess::backend(context), form, counts, out.of_src,
                      options.exact && form.update_grid().rows > kMostOnes,
                      /*only_counts=*/!is_extreme(reduce) && options.nan != Nan::skip);
  return execute(context, kOp, [&](OpExecutor& exec) {
    const Steps steps(exec, sums, counts.dtype, out, gradient, forward, options);
    if (is_extreme(reduce)) return steps.of_extreme();
    reduce == Reduce::mean ? steps.of_mean() : steps.of_sum();
  });
}

}  // namespace strew
