// The reductions that the statistics and their gradients share.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/op_executor.h"

namespace strew::detail {

// Each slot's maximum, and its sum of exp(value - maximum).
struct Exponentials {
  Elements maxima;
  Elements sums;
};

// Each slot's mean is its centre plus its offset, which is too small to change the centre.
struct Means {
  Elements centres;
  Elements offsets;
  Counts counts;
};

// The values and their groups, for several reductions in turn.
class Sample {
 public:
  // The sample is `slot_grid.batches` of the call's batches, from `first_batch` on. The reductions
  // accumulate in `wide`.
  Sample(OpExecutor& exec, const Placement& placement, const Elements& src, Grid slot_grid,
         std::int64_t first_batch, DType wide, bool exact);

  // The sample's own batches of one of the call's tensors.
  [[nodiscard]] Elements part_of(const Elements& whole) const {
    return whole.from_batch(first_batch_);
  }

  [[nodiscard]] Grid slot_grid() const { return grid_; }
  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const Elements& values() const { return values_; }

  [[nodiscard]] Elements sums(Centring::Function function, const Elements& centres,
                              Nan nan = Nan::propagate) const;
  [[nodiscard]] Means means(Nan nan) const;

  // The sum of an empty slot is -0 if `wants_empty`, and is otherwise unspecified.
  [[nodiscard]] Exponentials exponentials(bool wants_empty) const;

  // Writes each value's exponential divided by its slot's sum, or the logarithm of that.
  void normalize(const Elements& to, const Exponentials& found, bool logarithm) const;

 private:
  [[nodiscard]] const IndexByBatch* by_batch() const;
  [[nodiscard]] Elements maxima() const;
  [[nodiscard]] Elements maxima_of_numbers() const;
  [[nodiscard]] Problem problem_into(Fold fold, const Elements& accs) const;
  [[nodiscard]] Problem problem_of(Fold fold, const Elements& accs,
                                   std::optional<Centring> centring) const;
  [[nodiscard]] Elements reduce(Fold fold, double identity, std::optional<Centring> centring) const;

  OpExecutor& exec_;
  bool exact_;
  Grid grid_;
  std::int64_t first_batch_;
  DType wide_;
  Placement placement_;
  Elements values_;
};

// A call is one sample. Where groups of batches each have an index, a GPU reads those as they are.
// The CPU makes a sample of each group, whose tables stay in the cache from one reduction to the
// next.
class Samples {
 public:
  Samples(const Backend& backend, const IndexForm& form, const ConstView& by_slot,
          const ConstView& src, DType wide, bool exact);

  [[nodiscard]] const IndexForm& form() const { return form_; }

  void for_each(OpExecutor& exec, const std::function<void(const Sample&)>& steps) const;

 private:
  IndexForm form_;
  const ConstView& src_;
  DType wide_;
  bool exact_;
  bool keeps_index_ = false;
  bool has_groups_ = false;
};

// Only the variance can skip NaN.
Status check_nan_policy(const char* op, Nan nan, bool is_variance);

// A softmax has no tensor with a row for each slot. This gives `by_slot` the shape of one.
Status softmax_slots(const char* op, const Index& index, const Argument& by_update, int dim,
                     std::int64_t slots, ConstView& by_slot);

}  // namespace strew::detail
