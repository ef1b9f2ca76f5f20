// The two kinds of step that the gradients are built from: formulas, and sums by slot.
#pragma once

#include <array>

#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/op_executor.h"
#include "strew/ops/lowering/route.h"

namespace strew::detail {

// Evaluates formulas in `wide`, which is f32 or f64, over the slots or the updates of one index.
class Formulas {
 public:
  using Operands = std::array<Operand, Evaluation::kOperands>;

  Formulas(OpExecutor& exec, const Placement& placement, Grid slot_grid, DType wide);

  // Scratch memory with a row for each slot.
  [[nodiscard]] Elements by_slot() const { return exec_.scratch(wide_, slot_grid_); }

  // An operand that each update reads at its slot. It is copied unless it is packed and wide.
  [[nodiscard]] Operand table(const Elements& by_slot) const;

  void over_slots(const Elements& to, Formula formula, const Operands& operands,
                  double constant = 0) const;
  void over_updates(const Elements& to, Formula formula, const Operands& operands) const;

 private:
  void evaluate(Grid grid, Evaluation kernel, const Operands& operands) const;

  OpExecutor& exec_;
  DType wide_;
  Grid slot_grid_;
  Grid update_grid_;
  SlotLookup lookup_;
};

// Sums by one index, which is kept in its own form wherever the back end can read that.
class SlotSums {
 public:
  // The terms have the shape and dtype of `terms`, and the sums those of `sums`. With
  // `only_counts`, the form is one whose updates can be counted, and sum() must not be called.
  SlotSums(const Backend& backend, const IndexForm& form, const ConstView& sums,
           const ConstView& terms, bool exact, bool only_counts = false);

  [[nodiscard]] const IndexForm& form() const { return form_; }

  // On the CPU, this finds any bad index, so an op that calls it first is never half written.
  [[nodiscard]] Placement place(OpExecutor& exec) const;

  [[nodiscard]] Elements sum(OpExecutor& exec, const Placement& placement,
                             const Elements& terms) const;

 private:
  ScatterOptions options_;
  DType wide_;
  Route route_;
  IndexForm form_;
};

}  // namespace strew::detail
