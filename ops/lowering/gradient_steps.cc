#include "strew/ops/lowering/gradient_steps.h"

#include <algorithm>

#include "strew/ops/lowering/operands.h"
#include "strew/ops/lowering/reduction.h"

namespace strew::detail {

Formulas::Formulas(OpExecutor& exec, const Placement& placement, Grid slot_grid, DType wide)
    : exec_(exec),
      wide_(wide),
      slot_grid_(slot_grid),
      update_grid_{slot_grid.batches, placement.updates, slot_grid.width},
      lookup_(lookup_for(exec.op(), placement, update_grid_)) {}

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

}  // namespace strew::detail
