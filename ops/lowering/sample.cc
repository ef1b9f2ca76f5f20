#include "strew/ops/lowering/sample.h"

#include <cmath>
#include <variant>

#include "strew/ops/internal/errors.h"
#include "strew/ops/lowering/operands.h"

namespace strew::detail {

Sample::Sample(OpExecutor& exec, const Placement& placement, const Elements& src, Grid slot_grid,
               std::int64_t first_batch, DType wide, bool exact)
    : exec_(exec),
      exact_(exact),
      grid_(slot_grid),
      first_batch_(first_batch),
      wide_(wide),
      placement_(placement),
      values_(
          reducible(exec, part_of(src), {grid_.batches, placement.updates, grid_.width}, wide)) {
  // Reductions by segments share one sort.
  const Problem centred = problem_of(Fold::sum, {nullptr, wide_}, Centring{});
  if (!centred.is_empty() &&
      is_segmented(exec.backend().select(centred, Strategy::automatic).strategy)) {
    placement_ = exec.group(placement_, /*stable=*/exact);
  }
}

const IndexByBatch* Sample::by_batch() const { return std::get_if<IndexByBatch>(&placement_.map); }

Elements Sample::maxima() const { return reduce(Fold::max, -HUGE_VAL, {}); }

// Only sums can skip a value as they read it, so this reads a copy.
Elements Sample::maxima_of_numbers() const {
  const Elements found = exec_.filled(wide_, grid_, -HUGE_VAL);
  exec_.temporarily([&] {
    const Grid updates{grid_.batches, placement_.updates, grid_.width};
    const Elements numbers = exec_.scratch(wide_, updates);
    exec_.for_each(updates, Widen<double>{numbers, values_, /*replaces_nan=*/true, -HUGE_VAL});
    exec_.reduce(folding_problem(exec_.op(), Fold::max, placement_, grid_.batches, grid_.width,
                                 found, numbers));
  });
  return found;
}

Elements Sample::sums(Centring::Function function, const Elements& centres, Nan nan) const {
  return reduce(Fold::sum, -0.0, Centring{function, centres.data, nan == Nan::skip});
}

// A sum's error grows with the size of its terms. So the mean starts at one of the values, and
// moves by the mean distance from there: twice, since that value may be an outlier.
Means Sample::means(Nan nan) const {
  const bool skips = nan == Nan::skip;
  Means found{skips ? maxima_of_numbers() : maxima(), {}, {}};
  found.counts = skips ? Counts{sums(Centring::one, found.centres, nan)}
                       : Counts{count_updates(exec_, placement_, grid_.batches),
                                by_batch() != nullptr ? by_batch()->batches_each : 1};
  for (int round = 0; round < 2; ++round) {
    found.offsets = sums(Centring::distance, found.centres, nan);
    exec_.for_each(grid_, Recentre{found.centres, found.offsets, found.counts});
  }
  return found;
}

Exponentials Sample::exponentials(bool wants_empty) const {
  Problem problem = problem_into(Fold::max, {nullptr, wide_});
  problem.mode = SoftmaxSums{};
  if (problem.is_empty() ||
      exec_.backend().select(problem, Strategy::automatic).declines_shortcut) {
    const Elements centres = maxima();
    return {centres, sums(Centring::exponential, centres)};
  }
  // A slot's maxima and sums lie side by side, so that they cost one cache miss.
  const Grid both{grid_.batches, grid_.rows, 2 * grid_.width};
  const Elements table = exec_.scratch(wide_, both);
  if (wants_empty) exec_.fill(table, both, -0.0);
  problem = problem_into(Fold::max, table);
  problem.mode = SoftmaxSums{table.from_column(grid_.width)};
  exec_.reduce(problem);
  return {table, table.from_column(grid_.width)};
}

void Sample::normalize(const Elements& to, const Exponentials& found, bool logarithm) const {
  const bool aligned = to.holds_packs(4, grid_.width) && values_.holds_packs(4, grid_.width);
  visit_packs(wide_, aligned, [&](auto zero, auto count) {
    const IndexByBatch* const groups = by_batch();
    exec_.for_each({grid_.batches, placement_.updates, grid_.width / count},
                   Normalize<decltype(zero), decltype(count)::value>{
                       to, values_, found.maxima, found.sums,
                       groups != nullptr ? IndexMap(*groups) : placement_.line(), placement_.slots,
                       logarithm, groups != nullptr ? placement_.updates : 0,
                       groups != nullptr ? groups->batches_each : 1});
  });
}

Problem Sample::problem_into(Fold fold, const Elements& accs) const {
  return folding_problem(exec_.op(), fold, placement_, grid_.batches, grid_.width, accs, values_);
}

Problem Sample::problem_of(Fold fold, const Elements& accs,
                           std::optional<Centring> centring) const {
  Problem problem = problem_into(fold, accs);
  if (centring) problem.source = *centring;
  if (exact_ && fold == Fold::sum) problem.mode = InOrder{};
  return problem;
}

Elements Sample::reduce(Fold fold, double identity, std::optional<Centring> centring) const {
  const Elements accs = exec_.filled(wide_, grid_, identity);
  exec_.reduce(problem_of(fold, accs, centring));
  return accs;
}

Samples::Samples(const Backend& backend, const IndexForm& form, const ConstView& by_slot,
                 const ConstView& src, DType wide, bool exact)
    : form_(form), src_(src), wide_(wide), exact_(exact) {
  const std::optional<IndexForm> by_batch = form.by_batch(by_slot, src);
  if (!by_batch) return;
  const Grid grid = by_batch->update_grid();
  if (backend.kind() == Backend::Kind::cpu) {
    // Each group takes its own steps.
    constexpr std::int64_t kLeastElements = 1 << 13;
    has_groups_ = by_batch->batches_each() * grid.rows * grid.width >= kLeastElements;
  } else if (!exact) {
    Problem centred = folding_problem("", Fold::sum, by_batch->outline(), grid.batches, grid.width,
                                      {nullptr, wide}, {nullptr, src.dtype});
    centred.source = Centring{};
    keeps_index_ =
        !centred.is_empty() && !backend.select(centred, Strategy::automatic).declines_shortcut;
  }
  if (has_groups_ || keeps_index_) form_ = *by_batch;
}

void Samples::for_each(OpExecutor& exec, const std::function<void(const Sample&)>& steps) const {
  const Elements src = exec.input(src_, form_.update_axes());
  Grid grid = form_.slot_grid();
  if (!has_groups_) {
    const Placement placement = keeps_index_ ? form_.as_given(exec) : form_.resolve(exec);
    return steps(Sample(exec, placement, src, grid, 0, wide_, exact_));
  }

  const Placement all = form_.as_given(exec);
  const SlotLookup lookup = lookup_for(exec.op(), all, form_.update_grid());
  check_index_first(exec, all, form_.update_grid());
  const std::int64_t groups = grid.batches / lookup.batches_each;
  grid.batches = lookup.batches_each;
  for (std::int64_t group = 0; group < groups; ++group) {
    const Elements entries = lookup.index.entries.from_batch(group);
    const Placement own{IndexMap{entries.data, entries.dtype == DType::i64, lookup.index.bounds},
                        all.updates, all.slots};
    exec.temporarily(
        [&] { steps(Sample(exec, own, src, grid, group * grid.batches, wide_, exact_)); });
  }
}

Status check_nan_policy(const char* op, Nan nan, bool is_variance) {
  if (nan > Nan::skip) return invalid(op, "unknown NaN policy ", static_cast<int>(nan));
  if (nan == Nan::propagate || is_variance) return {};
  return invalid(op, "it cannot skip NaN; give those updates an index that is dropped");
}

Status softmax_slots(const char* op, const Index& index, const Argument& by_update, int dim,
                     std::int64_t slots, ConstView& by_slot) {
  if (Status status = normalize_dim(op, by_update, dim); !status.ok()) return status;
  if (index.form() == Index::Form::coordinates) return invalid(op, "it takes no coordinates");
  by_slot = by_update.view;
  by_slot.shape[dim] = slots;
  by_slot.strides = {};
  if (slots < 0 || !has_sane_size(by_slot)) return invalid(op, "there cannot be ", slots, " slots");
  return {};
}

}  // namespace strew::detail
