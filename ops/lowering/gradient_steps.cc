#include "strew/ops/lowering/gradient_steps.h"

#include <algorithm>
#include <cstdint>

#include "strew/ops/internal/errors.h"
#include "strew/ops/lowering/operands.h"
#include "strew/ops/lowering/reduction.h"

namespace strew::detail {

Formulas::Formulas(OpExecutor& exec, const Placement& placement, Grid slot_grid, DType wide)
    : exec_(exec),
      wide_(wide),
      slot_grid_(slot_grid),
      update_grid_{slot_grid.batches, placement.updates, slot_grid.width},
      lookup_(lookup_for(exec.op(), placement, update_grid_)) {}

Formulas::Formulas(OpExecutor& exec, Grid slot_grid, DType wide)
    : exec_(exec), wide_(wide), slot_grid_(slot_grid) {}

Operand Formulas::table(const Elements& by_slot) const {
  if (by_slot.dtype == wide_ && by_slot.is_packed(slot_grid_)) return {by_slot, /*is_table=*/true};
  const Elements copy = this->by_slot();
  exec_.convert(copy, by_slot, slot_grid_);
  return {copy, /*is_table=*/true};
}

void Formulas::over_slots(const Elements& to, Formula formula, const Operands& operands,
                          double constant) const {
  evaluate(slot_grid_, {formula, to, {}, constant}, operands);
}

void Formulas::over_updates(const Elements& to, Formula formula, const Operands& operands) const {
  const bool has_tables = std::any_of(operands.begin(), operands.end(),
                                      [](const Operand& operand) { return operand.is_table; });
  evaluate(update_grid_, {formula, to, {}, 0, has_tables, lookup_}, operands);
}

Elements Formulas::tally_over_updates(Formula formula, const Operands& operands) const {
  const Elements tallies = exec_.filled(DType::i32, slot_grid_, std::int64_t{0});
  evaluate(update_grid_, {formula, {}, {}, 0, /*has_tables=*/true, lookup_, tallies}, operands);
  return tallies;
}

void Formulas::evaluate(Grid grid, Evaluation kernel, const Operands& operands) const {
  std::copy(operands.begin(), operands.end(), kernel.operands);
  bool aligned = kernel.to.holds_packs(4, grid.width) &&
                 (!kernel.has_tables || lookup_.index.entries.column_stride == 0);
  for (const Operand& operand : operands)
    aligned &= operand.values.dtype == DType::i64 || operand.values.holds_packs(4, grid.width);
  visit_packs(wide_, aligned, [&](auto zero, auto count) {
    exec_.for_each({grid.batches, grid.rows, grid.width / count},
                   Evaluate<decltype(zero), decltype(count)::value>{kernel});
  });
}

SlotSums::SlotSums(const Backend& backend, const IndexForm& form, const ConstView& sums,
                   const ConstView& terms, bool exact, bool only_counts)
    : wide_(sums.dtype), route_(), form_(form) {
  options_.fill = 0;
  options_.exact = exact;
  const Request request{wide_, terms.dtype, only_counts ? Reduce::mean : Reduce::sum, options_};
  // The formulas need an index to read, of i32 or i64.
  const bool must_resolve = form.has_bags() || form.has_bytes();
  route_ = must_resolve ? lower(request) : lower(request, backend, form, sums, terms);
  // Only a fold can read coordinates. In their own form, they are resolved as they are placed.
  if (route_.index == Route::IndexUse::by_coordinates) route_.index = Route::IndexUse::as_given;
  form_ = form_for(route_, form, sums, terms);
}

Placement SlotSums::place(OpExecutor& exec) const {
  const Placement placement = detail::place(exec, route_, form_);
  if (route_.index != Route::IndexUse::resolved)
    check_index_first(exec, placement, form_.update_grid());
  return placement;
}

Elements SlotSums::sum(OpExecutor& exec, const Placement& placement, const Elements& terms) const {
  const Elements sums = exec.scratch(wide_, form_.slot_grid());
  exec.temporarily(
      [&] { reduce_rows(exec, route_, {options_, placement, sums, terms, form_.update_grid()}); });
  return sums;
}

Shares::Shares(OpExecutor& exec, Grid slot_grid, DType wide, const Elements& gradient,
               const std::optional<Elements>& of_out, bool include_self)
    : exec_(exec),
      formulas_(exec, slot_grid, wide),
      grid_(slot_grid),
      gradient_{gradient},
      of_out_(of_out),
      include_self_(include_self) {}

void Shares::of_sum(const std::function<Operand()>& count) const {
  if (!of_out_) return;
  include_self_ ? exec_.convert(*of_out_, gradient_.values, grid_) : pass_where_empty(count());
}

void Shares::of_mean(const Elements& shares, const Operand& counts) const {
  const double self = include_self_ ? 1 : 0;
  pass_where_empty(counts);
  if (of_out_ && include_self_)
    formulas_.over_slots(*of_out_, Formula::share, {gradient_, counts}, self);
  formulas_.over_slots(shares, Formula::share, {gradient_, counts}, self);
}

void Shares::of_extreme(const Elements& shares, const Operand& winners, const Elements& best,
                        const Elements& old) const {
  Operand old_wins;
  if (include_self_) {
    old_wins.values = formulas_.by_slot();
    formulas_.over_slots(old_wins.values, Formula::ties, {{{old}, {best}}});
  }
  pass_where_empty(winners);
  formulas_.over_slots(shares, Formula::share, {gradient_, winners, old_wins});
  if (of_out_ && include_self_)
    formulas_.over_slots(*of_out_, Formula::where_nonzero, {old_wins, {shares}});
}

// An old value that took no part still stands in a slot that received nothing.
void Shares::pass_where_empty(const Operand& counts) const {
  if (of_out_ && !include_self_)
    formulas_.over_slots(*of_out_, Formula::where_zero, {counts, gradient_});
}

Status check_forward(const char* op, Reduce reduce, const ScatterTensors& forward,
                     const ScatterGradientOptions& options, const Argument& of_src,
                     const Argument& gradient) {
  if (options.nan > Nan::skip)
    return invalid(op, "unknown NaN policy ", static_cast<int>(options.nan));
  if (reduce >= Reduce::assign)
    return invalid(op, "it has no gradient for reduction ", static_cast<int>(reduce));
  if (is_extreme(reduce) && !(forward.src && forward.result))
    return invalid(op, "a minimum or maximum needs the scatter's src and result");
  if ((reduce == Reduce::mul || options.nan == Nan::skip) && !forward.src)
    return invalid(op, "a product, and skipped NaNs, need the scatter's src");
  if ((is_extreme(reduce) || reduce == Reduce::mul) && options.include_self && !forward.old)
    return invalid(op, "include_self needs the old values. If the scatter had a fill, clear it");
  Status status;
  if (forward.src) status = check_same_shape(op, {"src", *forward.src}, of_src);
  if (status.ok() && forward.result)
    status = check_same_shape(op, {"result", *forward.result}, gradient);
  if (status.ok() && forward.old) status = check_same_shape(op, {"old", *forward.old}, gradient);
  return status;
}

}  // namespace strew::detail
