#include "strew/ops/lowering/reduction.h"

#include <cstdint>
#include <limits>
#include <type_traits>
#include <variant>

#include "strew/ops/internal/folds.h"
#include "strew/ops/lowering/exact_sum.h"
#include "strew/ops/lowering/operands.h"

namespace strew::detail {
namespace {

// Number is double or int64_t, by the kind of the dtypes.
template <class Number>
class Steps {
 public:
  Steps(OpExecutor& exec, const Route& route, const RowReduction& rows)
      : exec_(exec),
        route_(route),
        rows_(rows),
        options_(rows.options),
        placement_(rows.placement),
        fold_(fold_of(route.reduce)),
        choice_{options_.strategy, options_.chosen},
        out_grid_{rows.value_grid.batches, rows.placement.slots, rows.value_grid.width} {}

  void take() {
    switch (route_.method) {
      case Route::Method::fold: return fold();
      case Route::Method::arg_reduce: return arg_reduce();
      case Route::Method::exact_sum: return exact_sum();
      case Route::Method::assign: return assign();
      case Route::Method::fold_and_finish: return fold_and_finish();
    }
  }

 private:
  void fold() {
    const bool copies = route_.fills_first && exec_.backend().kind() == Backend::Kind::cpu &&
                        route_.index != Route::IndexUse::resolved &&
                        folds_into_copy(out_grid_, placement_.updates);
    if (!copies) return reduce_into_out(problem_into(rows_.out, rows_.values, fold_));
    const Elements folded = exec_.filled(rows_.out.dtype, out_grid_, fill());
    exec_.reduce(problem_into(folded, rows_.values, fold_), choice_);
    exec_.convert(rows_.out, folded, out_grid_);
  }

  void arg_reduce() {
    Problem problem = problem_into(rows_.out, rows_.values, fold_);
    problem.mode = ArgReduce{rows_.positions, include_self()};
    reduce_into_out(problem);
  }

  void reduce_into_out(const Problem& problem) {
    if (route_.fills_first) exec_.check_before_writing(problem);
    fill_first();
    exec_.reduce(problem, choice_);
  }

  void exact_sum() {
    const Rounding rounding{rows_.out, counts(), is_mean(), include_self(), options_.saturate};
    const Elements values = terms();
    fill_first();
    sum_exactly(exec_, problem_into(rows_.out, values, Fold::sum), rounding, options_);
  }

  void assign() {
    const Elements last = reduce_marks(Fold::max, choice_);
    const bool only_copies = rows_.out.dtype == rows_.values.dtype && !options_.saturate;
    if (only_copies && options_.fill && bits_of(rows_.out.dtype, fill()) == 0 &&
        placement_.updates <= kMaxSlots) {
      // That is a gather, which gives zeros for the position -1.
      const SlotLookup lookup{{exec_.op(), nullptr, last, Bounds::drop},
                              batches_for_each_count(),
                              static_cast<Slot>(placement_.updates)};
      return take_rows(exec_, out_grid_,
                       {lookup, rows_.out, rows_.values, size_of(rows_.out.dtype)});
    }
    fill_first();
    exec_.for_each(out_grid_, Assign<Number>{rows_.out, rows_.values, last, options_.saturate,
                                             batches_for_each_count()});
  }

  void fold_and_finish() {
    const DType wide = route_.accumulator;
    const auto identity = identity_of<Number>(fold_, wide);
    const Elements received = counts();
    // With a fill, the output's old values are not needed, so it can hold the accumulators.
    const bool out_is_free = options_.fill && rows_.out.dtype == wide;
    const Elements accs = out_is_free ? rows_.out : exec_.scratch(wide, out_grid_);
    const Problem problem = folding_into(accs);
    if (out_is_free && !route_.needs_counts) exec_.check_before_writing(problem);
    exec_.fill(accs, out_grid_, identity);
    exec_.reduce(problem, choice_);

    if (options_.positions) {
      exec_.fill(rows_.positions, out_grid_, std::numeric_limits<std::int64_t>::max());
      exec_.for_each(rows_.value_grid, FindPositions<Number>{rows_.positions, accs, rows_.values,
                                                             placement_.line(), placement_.slots});
    }
    const Elements highs = high_sums();
    exec_.for_each(out_grid_,
                   Finish<Number>{rows_.out, accs, received, rows_.positions, route_.reduce,
                                  include_self(), options_.saturate, identity, rows_.position_step,
                                  rows_.position_count, options_.fill.has_value(), fill(), highs,
                                  low_bits(), batches_for_each_count()});
  }

  [[nodiscard]] bool is_mean() const { return route_.reduce == Reduce::mean; }
  [[nodiscard]] bool include_self() const { return options_.include_self && !options_.fill; }

  [[nodiscard]] Problem problem_into(const Elements& out, const Elements& values, Fold fold) const {
    Problem problem = folding_problem(exec_.op(), fold, placement_, out_grid_.batches,
                                      out_grid_.width, out, values);
    if (rows_.gathering) problem.source = *rows_.gathering;
    if (route_.values_repeat) problem.source = Columns{0};
    if (route_.has_epilogue)
      problem.epilogue = epilogue_for({out.dtype, values.dtype, route_.reduce, options_});
    if (options_.exact && fold == Fold::mul && !is_integer(out.dtype)) problem.mode = InOrder{};
    return problem;
  }

  // Narrow rows of f32 are summed into f64 cells as they are. Other values are widened first.
  Problem folding_into(const Elements& accs) {
    constexpr std::int64_t kMostColumns = 4;
    if (accs.dtype != DType::f64 || rows_.values.dtype == DType::f64 || fold_ != Fold::sum ||
        rows_.gathering || route_.skips_nan || is_segmented(options_.strategy) ||
        out_grid_.width > kMostColumns) {
      return problem_into(accs, terms(), fold_);
    }
    Problem problem =
        problem_into(accs, converted(exec_, rows_.values, rows_.value_grid, DType::f32), fold_);
    problem.mode = IntoDoubles{};
    return problem;
  }

  // The values, in a form that the strategies can fold into the route's accumulator. A skipped NaN
  // becomes the identity.
  Elements terms() {
    const DType wide = route_.accumulator;
    if (!route_.skips_nan)
      return (fold_ == Fold::mul ? converted : reducible)(exec_, rows_.values, rows_.value_grid,
                                                          wide);
    const Elements values = exec_.scratch(wide, rows_.value_grid);
    exec_.for_each(rows_.value_grid, Widen<Number>{values, rows_.values, /*replaces_nan=*/true,
                                                   identity_of<Number>(fold_, wide)});
    return values;
  }

  [[nodiscard]] int low_bits() const { return size_of(rows_.values.dtype) == 8 ? 32 : 16; }

  // The i64 sum for a mean of integers may wrap. The sum of the values' high bits restores it.
  Elements high_sums() {
    const auto bits = static_cast<int>(8 * size_of(rows_.values.dtype));
    const std::int64_t updates = placement_.updates;
    const bool may_wrap = bits == 64 || updates >> (63 - bits) != 0;
    if (!std::is_integral_v<Number> || !is_mean() || !may_wrap) return {};
    if (updates >> (64 - low_bits()) != 0)
      exec_.refuse("a mean of 64-bit integers takes under 2^32 updates; split them by slot");
    const Elements highs = exec_.scratch(DType::i64, rows_.value_grid);
    exec_.for_each(rows_.value_grid, TakeHighBits{highs, rows_.values, low_bits()});
    const Elements sums = exec_.filled(DType::i64, out_grid_, std::int64_t{0});
    exec_.reduce(problem_into(sums, highs, Fold::sum));
    return sums;
  }

  // A sum of marks counts each slot's updates, and their maximum is its last position. Where NaNs
  // are skipped, each element has a result of its own. Otherwise a slot's elements share one.
  Elements reduce_marks(Fold fold, Choice choice = {}) {
    const bool by_element = route_.skips_nan;
    const Grid grid = by_element ? rows_.value_grid : Grid{1, placement_.updates, 1};
    const Elements marks = exec_.scratch(DType::i64, grid);
    exec_.for_each(grid, Mark{marks, by_element ? rows_.values : Elements{},
                              /*with_position=*/fold == Fold::max});
    const std::int64_t start = fold == Fold::max ? -1 : 0;
    if (!by_element)
      return fold_marks(exec_, placement_, out_grid_.batches, fold, marks, start, choice);
    const Elements result = exec_.filled(DType::i64, out_grid_, start);
    exec_.reduce(
        folding_problem(exec_.op(), fold, placement_, grid.batches, grid.width, result, marks),
        choice);
    return result;
  }

  [[nodiscard]] std::int64_t batches_for_each_count() const {
    const auto* const by_batch = std::get_if<IndexByBatch>(&placement_.map);
    return by_batch != nullptr && !route_.skips_nan ? by_batch->batches_each : 1;
  }

  // Null unless the route needs them.
  Elements counts() {
    if (!route_.needs_counts) return {};
    if (route_.skips_nan) return reduce_marks(Fold::sum);
    if (!rows_.gathering || !rows_.may_lack_sources)
      return count_updates(exec_, placement_, out_grid_.batches);
    const Gathering& gathering = *rows_.gathering;
    return count_messages(exec_, placement_,
                          AxisIndex::of(exec_.op(), gathering.rows_name, gathering.rows),
                          gathering.source_rows);
  }

  void fill_first() {
    if (route_.fills_first) exec_.fill(rows_.out, out_grid_, fill(), options_.saturate);
  }

  [[nodiscard]] Number fill() const { return fill_value<Number>(options_, fold_, rows_.out.dtype); }

  OpExecutor& exec_;
  const Route& route_;
  const RowReduction& rows_;
  const ScatterOptions& options_;
  const Placement& placement_;
  Fold fold_;
  Choice choice_;
  Grid out_grid_;
};

}  // namespace

void reduce_rows(OpExecutor& exec, const Route& route, const RowReduction& reduction) {
  const bool has_elements = reduction.value_grid.batches != 0 && reduction.value_grid.width != 0;
  if (!has_elements && route.method != Route::Method::fold) return;
  if (is_integer(reduction.out.dtype)) return Steps<std::int64_t>(exec, route, reduction).take();
  Steps<double>(exec, route, reduction).take();
}

}  // namespace strew::detail
