#include "strew/ops/lowering/exact_sum.h"

#include <algorithm>
#include <cstdint>

#include "strew/ops/internal/folds.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/lowering/operands.h"

namespace strew::detail {
namespace {

// The strategies that have a table cannot round as they go, so elementwise kernels do it
// afterwards.
class TableSum {
 public:
  TableSum(OpExecutor& exec, const Problem& problem, const Rounding& rounding)
      : exec_(exec),
        problem_(into_table(exec, problem, nullptr, IntoEstimates{})),
        rounding_(rounding),
        grid_{problem.batches, problem.slots, problem.width} {}

  [[nodiscard]] const Problem& into_estimates() const { return problem_; }

  // Sums into estimates, and then into digits for the elements whose rounding those leave open.
  void estimate(Choice choice, bool in_planes, DeviceFlag needs_fallback) {
    const Elements marks = exec_.scratch(DType::boolean, grid_);
    exec_.temporarily([&] {
      constexpr std::int64_t kParts = sizeof(Estimate) / sizeof(double);
      const std::int64_t doubles = grid_.size() * kParts;
      auto* const table =
          static_cast<double*>(exec_.filled(DType::f64, {1, doubles + 1, 1}, -0.0).data);
      exec_.reduce(into_table(exec_, problem_, table, IntoEstimates{}), choice);
      const std::int64_t stride = in_planes ? 1 : kParts;
      const Elements highs{table, DType::f64, grid_.rows * grid_.width * stride,
                           grid_.width * stride, stride};
      exec_.for_each(grid_, RoundEstimates{rounding_, highs, in_planes ? grid_.size() : 1,
                                           table != nullptr ? table + doubles : nullptr, marks,
                                           needs_fallback});
    });
    exec_.only_if(needs_fallback, [&] { at_full_width({}, marks); });
  }

  // Sums into digits. If there are marks, it writes only the elements that have one.
  void at_full_width(Choice choice, const Elements& marks) {
    const Grid most = largest_part();
    for (Place at{}; at.batch < grid_.batches; at.batch += most.batches) {
      for (at.column = 0; at.column < grid_.width; at.column += most.width) {
        for (at.row = 0; at.row < grid_.rows; at.row += most.rows) {
          const Grid part{std::min(most.batches, grid_.batches - at.batch),
                          std::min(most.rows, grid_.rows - at.row),
                          std::min(most.width, grid_.width - at.column)};
          exec_.temporarily([&] { sum_part(at, part, choice, marks); });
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
        exec_.filled(DType::i64, {1, part.size() * digits().words(), 1}, std::int64_t{0}).data;
    exec_.reduce(into_table(exec_, narrowed(origin, part), table, digits()), choice);
    const Elements cells{table, DType::i64, part.rows * part.width, part.width};
    problem_.dtype == DType::f64
        ? exec_.for_each(part, RoundDigits<double>{rounding_, cells, marks, origin})
        : exec_.for_each(part, RoundDigits<float>{rounding_, cells, marks, origin});
  }

  Problem narrowed(Place origin, Grid part) {
    Problem problem = problem_;
    problem.batches = part.batches;
    problem.width = part.width;
    if (problem.values.data != nullptr) {
      problem.values.data =
          problem_.typed_values().address(origin.in_row(0), size_of(problem.dtype));
    }
    if (part.rows == grid_.rows) return problem;
    const ResolvedIndex shifted = resolved_index(exec_, problem.updates, part.rows);
    exec_.for_each({1, problem.updates, 1},
                   ShiftSlots{exec_.op(), problem.index(), problem.slots, origin.row, shifted});
    problem.map = shifted.map();
    problem.slots = static_cast<Slot>(part.rows);
    return problem;
  }

  OpExecutor& exec_;
  Problem problem_;
  Rounding rounding_;
  Grid grid_;
};

}  // namespace

Problem into_table(OpExecutor& exec, Problem problem, void* table, const Mode& cells) {
  const Elements values = converted(exec, problem.typed_values(), problem.value_grid(),
                                    accumulator_for(problem.dtype, Reduce::sum));
  problem.dtype = values.dtype;
  problem.values = {values.data, values.batch_stride, values.row_stride};
  problem.out = {table, problem.slots * problem.width, problem.width};
  problem.wide_out = true;
  problem.mode = cells;
  return problem;
}

void sum_exactly(OpExecutor& exec, const Problem& sum, const Rounding& rounding,
                 const ScatterOptions& options) {
  const Choice choice{options.strategy, options.chosen};
  if (sum.is_empty()) return exec.reduce(sum, choice);
  const auto new_flag = [&] {
    return DeviceFlag{
        static_cast<std::int64_t*>(exec.filled(DType::i64, {1, 1, 1}, std::int64_t{0}).data)};
  };
  Problem problem = sum;
  problem.mode = RoundedSegments{rounding, {}};
  DeviceFlag needs_fallback;
  const Selection by_segments = exec.backend().select(problem, choice.requested);
  if (problem.epilogue || !by_segments.declines_shortcut) {
    if (!by_segments.is_self_contained || options.fallbacks) needs_fallback = new_flag();
    problem.mode = RoundedSegments{rounding, needs_fallback};
    exec.reduce(problem, choice);
  } else {
    TableSum table(exec, problem, rounding);
    const Selection selection = exec.backend().select(table.into_estimates(), choice.requested);
    if (selection.declines_shortcut) return table.at_full_width(choice, {});
    needs_fallback = new_flag();
    table.estimate(choice, selection.estimates_in_planes, needs_fallback);
  }
  if (!options.fallbacks) return;
  exec.only_if(needs_fallback, [&] {
    exec.for_each({1, 1, 1}, CountFallback{static_cast<std::int64_t*>(options.fallbacks->data)});
  });
}

}  // namespace strew::detail
