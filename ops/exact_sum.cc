#include "strew/ops/exact_sum.h"

#include <algorithm>
#include <cstdint>
#include <variant>

#include "strew/ops/placement.h"
#include "strew/ops/reduction.h"

namespace strew::detail {
namespace {

Elements values_of(const Problem& problem) {
  return {const_cast<void*>(problem.values.data), problem.dtype, problem.values.batch_stride,
          problem.values.row_stride};
}

// The strategies that have a table cannot round as they go, so jobs do that after them.
class TableSum {
 public:
  TableSum(Run& run, const Problem& problem, const Rounding& rounding)
      : run_(run),
        problem_(into_table(run, problem, nullptr, IntoEstimates{})),
        rounding_(rounding),
        grid_{problem.batches, problem.slots, problem.width} {}

  [[nodiscard]] Backend::Estimates estimates() const {
    return run_.backend().estimates_for(problem_);
  }

  void estimate(Choice choice, Doubt doubt) {
    const Elements marks = run_.scratch(DType::boolean, grid_);
    run_.temporarily([&] {
      constexpr std::int64_t kParts = sizeof(Estimate) / sizeof(double);
      const std::int64_t doubles = grid_.size() * kParts;
      auto* const table =
          static_cast<double*>(run_.filled(DType::f64, {1, doubles + 1, 1}, -0.0).data);
      run_.reduce(into_table(run_, problem_, table, IntoEstimates{}), choice);
      const bool is_packed = estimates() == Backend::Estimates::packed;
      const std::int64_t stride = is_packed ? kParts : 1;
      const Elements highs{table, DType::f64, grid_.rows * grid_.width * stride,
                           grid_.width * stride, stride};
      run_.each(grid_, RoundEstimates{rounding_, highs, is_packed ? 1 : grid_.size(),
                                      table != nullptr ? table + doubles : nullptr, marks, doubt});
    });
    run_.only_if(doubt, [&] { at_full_width({}, marks); });
  }

  // With marks, only for the elements that have one.
  void at_full_width(Choice choice, const Elements& marks) {
    const Grid most = largest_part();
    for (Place at{}; at.batch < grid_.batches; at.batch += most.batches) {
      for (at.column = 0; at.column < grid_.width; at.column += most.width) {
        for (at.row = 0; at.row < grid_.rows; at.row += most.rows) {
          const Grid part{std::min(most.batches, grid_.batches - at.batch),
                          std::min(most.rows, grid_.rows - at.row),
                          std::min(most.width, grid_.width - at.column)};
          run_.temporarily([&] { sum_part(at, part, choice, marks); });
        }
      }
    }
  }

 private:
  [[nodiscard]] IntoDigits digits() const { return {problem_.dtype, /*has_stamp=*/false}; }

  // A large output is taken in parts, whose digits fit in as much memory as the estimates or the
  // input have. Slots are divided last, because each range of them has to read every update.
  [[nodiscard]] Grid largest_part() const {
    constexpr std::int64_t kAlwaysAffordable = 16 << 20;
    const std::int64_t bytes =
        std::max({kAlwaysAffordable, grid_.size() * std::int64_t{sizeof(Estimate)},
                  problem_.updates * (problem_.batches * problem_.row_bytes() + 4)});
    const std::int64_t elements = bytes / (digits().words() * std::int64_t{sizeof(std::int64_t)});
    const auto fitting = [&](std::int64_t each, std::int64_t all) {
      return std::clamp<std::int64_t>(elements / each, 1, all);
    };
    return {fitting(grid_.rows * grid_.width, grid_.batches), fitting(1, grid_.rows),
            fitting(grid_.rows, grid_.width)};
  }

  void sum_part(Place origin, Grid part, Choice choice, const Elements& marks) {
    void* const table =
        run_.filled(DType::i64, {1, part.size() * digits().words(), 1}, std::int64_t{0}).data;
    run_.reduce(into_table(run_, narrowed(origin, part), table, digits()), choice);
    const Elements cells{table, DType::i64, part.rows * part.width, part.width};
    problem_.dtype == DType::f64
        ? run_.each(part, RoundDigits<double>{rounding_, cells, marks, origin})
        : run_.each(part, RoundDigits<float>{rounding_, cells, marks, origin});
  }

  Problem narrowed(Place origin, Grid part) {
    Problem problem = problem_;
    problem.batches = part.batches;
    problem.width = part.width;
    if (problem.values.data != nullptr) {
      problem.values.data = values_of(problem_).address(origin.in_row(0), size_of(problem.dtype));
    }
    if (part.rows == grid_.rows) return problem;
    const ResolvedIndex shifted = resolved_index(run_, problem.updates, part.rows);
    run_.each({1, problem.updates, 1}, ShiftSlots{run_.op(), std::get<IndexMap>(problem.map),
                                                  problem.slots, origin.row, shifted});
    problem.map = shifted.map();
    problem.slots = static_cast<Slot>(part.rows);
    return problem;
  }

  Run& run_;
  Problem problem_;
  Rounding rounding_;
  Grid grid_;
};

}  // namespace

Problem into_table(Run& run, Problem problem, void* table, const Exactness& cells) {
  const Elements values =
      converted(run, values_of(problem), {problem.batches, problem.updates, problem.width},
                accumulator_for(problem.dtype, Reduce::sum));
  problem.dtype = values.dtype;
  problem.values = {values.data, values.batch_stride, values.row_stride};
  problem.out = {table, problem.slots * problem.width, problem.width};
  problem.wide_out = true;
  problem.exactness = cells;
  return problem;
}

void sum_exactly(Run& run, const Problem& sum, const Rounding& rounding,
                 const ScatterOptions& options) {
  const Choice choice{options.strategy, options.chosen};
  if (sum.updates == 0 || sum.out_elements() == 0) return run.reduce(sum, choice);
  const auto new_doubt = [&] {
    return Doubt{
        static_cast<std::int64_t*>(run.filled(DType::i64, {1, 1, 1}, std::int64_t{0}).data)};
  };
  Problem problem = sum;
  Doubt& doubt = problem.exactness.emplace<RoundedRuns>(RoundedRuns{rounding, {}}).doubt;
  const Strategy strategy =
      choice.requested == Strategy::automatic ? run.backend().choose(problem) : choice.requested;
  if (strategy == Strategy::segmented || strategy == Strategy::grouped || problem.is_fused()) {
    doubt = new_doubt();
    run.reduce(problem, choice);
  } else {
    TableSum table(run, problem, rounding);
    if (table.estimates() == Backend::Estimates::none) return table.at_full_width(choice, {});
    doubt = new_doubt();
    table.estimate(choice, doubt);
  }
  if (!options.fallbacks) return;
  run.only_if(doubt, [&] {
    run.each({1, 1, 1}, CountDoubt{static_cast<std::int64_t*>(options.fallbacks->data)});
  });
}

}  // namespace strew::detail
