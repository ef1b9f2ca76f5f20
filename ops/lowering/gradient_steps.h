// The steps that the gradients are built from: formulas, sums by slot, and shares.
#pragma once

#include <array>
#include <functional>
#include <optional>

#include "strew/ops/gradients.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/op_executor.h"
#include "strew/ops/lowering/route.h"

namespace strew::detail {

// Evaluates formulas in `wide`, which is f32 or f64, over the slots or the updates of one index.
class Formulas {
 public:
  using Operands = std::array<Operand, Evaluation::kOperands>;

  Formulas(OpExecutor& exec, const Placement& placement, Grid slot_grid, DType wide);
  // For formulas over the slots alone.
  Formulas(OpExecutor& exec, Grid slot_grid, DType wide);

  // Scratch memory with a row for each slot.
  [[nodiscard]] Elements by_slot() const { return exec_.scratch(wide_, slot_grid_); }

  // An operand that each update reads at its slot. It is copied unless it is packed and wide.
  [[nodiscard]] Operand table(const Elements& by_slot) const;

  void over_slots(const Elements& to, Formula formula, const Operands& operands,
                  double constant = 0) const;
  void over_updates(const Elements& to, Formula formula, const Operands& operands) const;

  // The same with a table among the operands. It stores nothing, but returns how many results of
  // each slot are not zero, by atomics, which is quick on a GPU if those are few. There are under
  // 2^31 updates.
  [[nodiscard]] Elements tally_over_updates(Formula formula, const Operands& operands) const;

 private:
  void evaluate(Grid grid, Evaluation kernel, const Operands& operands) const;

  OpExecutor& exec_;
  DType wide_;
  Grid slot_grid_;
  Grid update_grid_ = {};
  SlotLookup lookup_ = {};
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

// Splits each slot's gradient into equal shares, one for each value that took part in it. Each
// function also writes any gradient of the old values.
class Shares {
 public:
  Shares(OpExecutor& exec, Grid slot_grid, DType wide, const Elements& gradient,
         const std::optional<Elements>& of_out, bool include_self);

  // Every share of a sum is the whole gradient. It counts the updates only if it must.
  void of_sum(const std::function<Operand()>& count) const;
  void of_mean(const Elements& shares, const Operand& counts) const;
  // `winners` counts the updates that tie with `best`, and may be `shares`.
  void of_extreme(const Elements& shares, const Operand& winners, const Elements& best,
                  const Elements& old) const;

 private:
  void pass_where_empty(const Operand& counts) const;

  OpExecutor& exec_;
  Formulas formulas_;
  Grid grid_;
  Operand gradient_;
  std::optional<Elements> of_out_;
  bool include_self_;
};

// Refuses a reduction that has no such gradient, or a forward pass that lacks a tensor for it, or
// has one of another shape than its gradient.
Status check_forward(const char* op, Reduce reduce, const ScatterTensors& forward,
                     const ScatterGradientOptions& options, const Argument& of_src,
                     const Argument& gradient);

}  // namespace strew::detail
