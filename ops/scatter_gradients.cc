#include <cstdint>
#include <optional>

#include "strew/ops/gradients.h"
#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/folds.h"
#include "strew/ops/lowering/gradient_steps.h"
#include "strew/ops/lowering/operands.h"
#include "strew/ops/lowering/product_gradients.h"

namespace strew {
namespace detail {
namespace {

constexpr const char* kOp = "scatter_gradients";

// Each value that took part in a slot fetches its share of the slot's gradient.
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
        skips_nan_(options.nan == Nan::skip),
        of_src_(exec.output(out.of_src, form_.update_axes())),
        gradient_(by_slot(gradient)),
        src_{forward.src ? exec.input(*forward.src, form_.update_axes()) : Elements{}},
        shares_(
            exec, form_.slot_grid(), wide, gradient_,
            out.of_out ? std::optional(exec.output(*out.of_out, form_.slot_axes())) : std::nullopt,
            options.include_self) {}

  void of_sum() const {
    shares_.of_sum([&] { return count(); });
    spread(gradient_);
  }

  void of_mean() const {
    // Shares that are only copied are rounded now, before the gather makes them many.
    const Elements shares =
        skips_nan_ ? formulas_.by_slot() : exec_.scratch(of_src_.dtype, form_.slot_grid());
    shares_.of_mean(shares, count());
    spread(shares);
  }

  void of_extreme() const {
    const Elements best = by_slot(or_empty(forward_.result));
    const Elements old = forward_.old ? by_slot(*forward_.old) : Elements{};
    const Formula wins = skips_nan_ ? Formula::equals : Formula::ties;
    const Operand bests = formulas_.table(best);
    // Batches of scalars have quick sums, and would pay a sector for each further read of a table.
    const Grid grid = form_.update_grid();
    if (exec_.backend().kind() != Backend::Kind::cpu && grid.rows <= INT32_MAX &&
        (grid.batches == 1 || grid.width > 1)) {
      const Elements shares = formulas_.by_slot();
      shares_.of_extreme(shares, {formulas_.tally_over_updates(wins, {src_, bests})}, best, old);
      return formulas_.over_updates(of_src_,
                                    skips_nan_ ? Formula::where_equal : Formula::where_tied,
                                    {src_, bests, formulas_.table(shares)});
    }
    // The output first holds a mask of the winners, which any float can hold.
    formulas_.over_updates(of_src_, wins, {src_, bests});
    const Elements shares = sums_.sum(exec_, placement_, of_src_);
    shares_.of_extreme(shares, {shares}, best, old);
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
  bool skips_nan_;
  Elements of_src_;
  Elements gradient_;
  Operand src_;
  Shares shares_;
};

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
  if (status.ok()) status = check_forward(kOp, reduce, forward, options, of_src, by_slot);
  if (status.ok()) status = check_floats(kOp, {of_src, of_out, by_slot, src, result, old});
  if (status.ok() && out.of_out) status = check_same_shape(kOp, of_out, by_slot);
  IndexForm form;
  if (status.ok())
    status = form.analyse(kOp, context, index, by_slot, of_src, {options.dim, options.bounds});
  if (!status.ok()) return status;

  const Backend& backend = ContextAccess::backend(context);
  const DType wide = widest_accumulator({of_src, of_out, by_slot, src, result, old});
  ConstView totals = gradient;
  ConstView terms = out.of_src;
  if (reduce == Reduce::mul) {
    totals.dtype = terms.dtype = DType::i64;
    const SlotSums sums(backend, form, totals, terms, /*exact=*/false);
    return execute(context, kOp, [&](OpExecutor& exec) {
      product_gradients(exec, sums, wide, out, gradient, forward, options);
    });
  }

  totals.dtype = wide;
  // Up to this many ones, a sum in f32 is exact in any order.
  constexpr std::int64_t kMostOnes = 1 << 24;
  const SlotSums sums(backend, form, totals, terms,
                      options.exact && form.update_grid().rows > kMostOnes,
                      /*only_counts=*/!is_extreme(reduce) && options.nan != Nan::skip);
  return execute(context, kOp, [&](OpExecutor& exec) {
    const Steps steps(exec, sums, wide, out, gradient, forward, options);
    if (is_extreme(reduce)) return steps.of_extreme();
    reduce == Reduce::mean ? steps.of_mean() : steps.of_sum();
  });
}

}  // namespace strew
