#include "strew/ops/reduction.h"

#include <cmath>
#include <limits>
#include <type_traits>

#include "strew/ops/errors.h"
#include "strew/ops/exact_sum.h"

namespace strew::detail {
namespace {

bool is_extreme(Reduce reduce) { return reduce == Reduce::min || reduce == Reduce::max; }

// For bool, a sum is an or and a product an and.
Reduce meaning_for(DType out, Reduce reduce) {
  if (out != DType::boolean) return reduce;
  return reduce == Reduce::sum ? Reduce::max : (reduce == Reduce::mul ? Reduce::min : reduce);
}

Fold fold_of(Reduce reduce) {
  if (is_extreme(reduce)) return reduce == Reduce::min ? Fold::min : Fold::max;
  return reduce == Reduce::mul ? Fold::mul : Fold::sum;
}

DType own_accumulator(DType dtype) {
  return accumulator_size(dtype) == size_of(dtype) ? dtype : DType::f32;
}

// A fold's identity among the values of a dtype, or as near to it as the dtype comes.
template <class Number>
Number identity_of(Fold fold, DType dtype) {
  if (fold == Fold::sum || fold == Fold::mul) return fold == Fold::sum ? -Number{0} : 1;
  Number identity = 0;
  visit_dtype(dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (std::is_integral_v<T> && std::is_integral_v<Number>) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8_t is a number here.
      identity = static_cast<Number>(fold == Fold::min ? std::numeric_limits<T>::max()
                                                       : std::numeric_limits<T>::min());
    } else if constexpr (!std::is_integral_v<T> && !std::is_integral_v<Number>) {
      identity = fold == Fold::min ? HUGE_VAL : -HUGE_VAL;
      if constexpr (is_narrow_float<T>) {
        if (is_nan(T(identity))) identity = static_cast<double>(T::saturated(identity));
      }
    }
  });
  return identity;
}

bool holds(DType integers, const Fill& fill) {
  const bool whole = fill.kind != Fill::Kind::real ||
                     (fill.real == std::trunc(fill.real) && std::abs(fill.real) < 0x1p63);
  if (!whole) return false;
  const auto value =
      fill.kind == Fill::Kind::real ? static_cast<std::int64_t>(fill.real) : fill.integer;
  if (integers == DType::u64) return value >= 0;
  return value >= identity_of<std::int64_t>(Fold::max, integers) &&
         value <= identity_of<std::int64_t>(Fold::min, integers);
}

// A wider float, or an integer type that has every value of the other.
bool widens_to(DType src, DType out) {
  if (is_integer(src) != is_integer(out)) return false;
  if (!is_integer(src)) return size_of(out) > size_of(src);
  if (src == DType::u64) return false;
  return holds(out, identity_of<std::int64_t>(Fold::max, src)) &&
         holds(out, identity_of<std::int64_t>(Fold::min, src));
}

// `values` stand for the job's.
Problem problem_for(const Run& run, const RowReduction& job, Fold fold, const Elements& out,
                    const Elements& values) {
  Problem problem = problem_of(run.op(), fold, job.placement, job.value_grid.batches,
                               job.value_grid.width, out, values);
  if (job.gathering) problem.fusion = *job.gathering;
  if (job.options.exact && fold == Fold::mul && !is_integer(out.dtype))
    problem.exactness = InOrder{};
  return problem;
}

// Counts that every batch and column share.
Elements for_each_slot(const Elements& counts) { return {counts.data, DType::i64, 0, 1, 0}; }

// Number is double or int64_t, by the kind of the dtypes.
template <class Number>
class Steps {
 public:
  Steps(Run& run, const RowReduction& job)
      : run_(run),
        job_(job),
        options_(job.options),
        reduce_(meaning_for(job.out.dtype, job.reduce)),
        skips_nan_(options_.nan == Nan::skip && !std::is_integral_v<Number>),
        out_grid_{job.value_grid.batches, job.placement.slots, job.value_grid.width} {}

  void assign() {
    const Elements last = reduce_marks(Fold::max, {options_.strategy, options_.chosen});
    fill_out();
    run_.each(out_grid_, Assign<Number>{job_.out, job_.values, last, options_.saturate});
  }

  void fill_and_fold(Fold fold) {
    const Problem problem = problem_for(run_, job_, fold, job_.out, job_.values);
    run_.check_before_writing(problem);
    fill_out();
    run_.reduce(problem, {options_.strategy, options_.chosen});
  }

  // Finds the extremes and their positions at once. Returns false if the back end would not.
  bool locate() {
    if (!has_plain_positions(job_.out.dtype, job_.values.dtype, options_) ||
        job_.position_count != job_.placement.updates || job_.placement.updates == 0) {
      return false;
    }
    Problem problem = problem_for(run_, job_, fold_of(reduce_), job_.out, job_.values);
    problem.summary = Locating{job_.positions, include_self()};
    if (!run_.backend().prefers(problem, options_.strategy)) return false;
    fill_out();
    run_.reduce(problem, {options_.strategy, options_.chosen});
    return true;
  }

  void accumulate() {
    const DType wide = job_.sums_in_f64 ? DType::f64 : accumulator_for(job_.out.dtype, reduce_);
    const Fold fold = fold_of(reduce_);
    const auto identity = identity_of<Number>(fold, wide);
    const bool needs_counts =
        reduce_ == Reduce::mean || !include_self() || options_.positions || options_.saturate;
    const Elements counts = needs_counts ? count() : Elements{};
    const bool out_is_free = options_.fill && job_.out.dtype == wide;
    const Elements accs = out_is_free ? job_.out : run_.scratch(wide, out_grid_);
    run_.fill(accs, out_grid_, identity);
    run_.reduce(folding_into(accs, fold), {options_.strategy, options_.chosen});

    if (options_.positions) {
      run_.fill(job_.positions, out_grid_, std::numeric_limits<std::int64_t>::max());
      run_.each(job_.value_grid, LocateWinners<Number>{job_.positions, accs, job_.values,
                                                       job_.placement.map, job_.placement.slots});
    }
    const Elements highs = high_sums();
    run_.each(out_grid_,
              Finish<Number>{job_.out, accs, counts, job_.positions, reduce_, include_self(),
                             options_.saturate, identity, job_.position_step, job_.position_count,
                             options_.fill.has_value(), fill_value(), highs, low_bits()});
  }

  void round_exactly() {
    const bool mean = reduce_ == Reduce::mean;
    const Rounding rounding{job_.out, mean || skips_nan_ ? count() : Elements{}, mean,
                            include_self(), options_.saturate};
    const Elements values = terms(Fold::sum, accumulator_for(job_.out.dtype, reduce_));
    fill_out();
    sum_exactly(run_, problem_for(run_, job_, Fold::sum, job_.out, values), rounding, options_);
  }

  void fill_out() {
    if (options_.fill) run_.fill(job_.out, out_grid_, fill_value(), options_.saturate);
  }

 private:
  [[nodiscard]] bool include_self() const { return options_.include_self && !options_.fill; }

  // Narrow rows of a narrower float go into f64 cells as they are. Otherwise they are widened
  // first.
  Problem folding_into(const Elements& accs, Fold fold) {
    constexpr std::int64_t kMostColumns = 4;
    if (accs.dtype != DType::f64 || job_.values.dtype == DType::f64 || fold != Fold::sum ||
        job_.gathering || skips_nan_ || goes_by_runs(options_.strategy) ||
        job_.value_grid.width > kMostColumns) {
      return problem_for(run_, job_, fold, accs, terms(fold, accs.dtype));
    }
    Problem problem = problem_for(run_, job_, fold, accs,
                                  converted(run_, job_.values, job_.value_grid, DType::f32));
    problem.exactness = IntoDoubles{};
    return problem;
  }

  [[nodiscard]] int low_bits() const { return size_of(job_.values.dtype) == 8 ? 32 : 16; }

  // Where the i64 sum for a mean could wrap, the values' high bits are summed too, which restores
  // it.
  Elements high_sums() {
    const auto bits = static_cast<int>(8 * size_of(job_.values.dtype));
    const std::int64_t updates = job_.placement.updates;
    const bool may_wrap = bits == 64 || updates >> (63 - bits) != 0;
    if (!std::is_integral_v<Number> || reduce_ != Reduce::mean || !may_wrap) return {};
    if (updates >> (64 - low_bits()) != 0)
      run_.refuse("a mean of 64-bit integers takes under 2^32 updates; split them by slot");
    const Elements highs = run_.scratch(DType::i64, job_.value_grid);
    run_.each(job_.value_grid, TakeHighBits{highs, job_.values, low_bits()});
    const Elements sums = run_.filled(DType::i64, out_grid_, std::int64_t{0});
    run_.reduce(problem_for(run_, job_, Fold::sum, sums, highs));
    return sums;
  }

  // The values, in a form that the strategies can fold into `wide`.
  Elements terms(Fold fold, DType wide) {
    if (!skips_nan_)
      return (fold == Fold::mul ? converted : reducible)(run_, job_.values, job_.value_grid, wide);
    const Elements values = run_.scratch(wide, job_.value_grid);
    run_.each(job_.value_grid,
              Widen<Number>{values, job_.values, true, identity_of<Number>(fold, wide)});
    return values;
  }

  // Counts the updates, or finds the last: for each element where NaNs are skipped, else for each
  // row.
  Elements reduce_marks(Fold fold, Choice choice = {}) {
    const Grid grid = skips_nan_ ? job_.value_grid : Grid{1, job_.placement.updates, 1};
    const Elements marks = run_.scratch(DType::i64, grid);
    run_.each(grid, Mark{marks, skips_nan_ ? job_.values : Elements{},
                         /*with_position=*/fold == Fold::max});
    const Elements result = run_.filled(DType::i64, {grid.batches, out_grid_.rows, grid.width},
                                        std::int64_t{fold == Fold::max ? -1 : 0});
    run_.reduce(
        problem_of(run_.op(), fold, job_.placement, grid.batches, grid.width, result, marks),
        choice);
    return skips_nan_ ? result : for_each_slot(result);
  }

  Elements count() {
    if (skips_nan_) return reduce_marks(Fold::sum);
    if (!job_.gathering || !job_.may_lack_sources) return count_updates(run_, job_.placement);
    // An update whose source is dropped or bad does not count, so this gathers from rows that are
    // all 1.
    Elements ones = run_.filled(DType::i64, {1, 1, 1}, std::int64_t{1});
    ones.row_stride = 0;
    const Elements counts = run_.filled(DType::i64, {1, out_grid_.rows, 1}, std::int64_t{0});
    Problem problem = problem_of(run_.op(), Fold::sum, job_.placement, 1, 1, counts, ones);
    problem.fusion =
        Gathering{job_.gathering->source_rows, 1, /*has_rows=*/true, job_.gathering->rows};
    run_.reduce(problem);
    return for_each_slot(counts);
  }

  [[nodiscard]] Number fill_value() const {
    const Fill fill = options_.fill.value_or(0);
    if (fill.kind == Fill::Kind::identity && fold_of(reduce_) != Fold::sum)
      return identity_of<Number>(fold_of(reduce_), job_.out.dtype);
    return std::is_integral_v<Number> && fill.kind == Fill::Kind::integer
               ? static_cast<Number>(fill.integer)
               : static_cast<Number>(fill.real);
  }

  Run& run_;
  const RowReduction& job_;
  const ScatterOptions& options_;
  Reduce reduce_;
  bool skips_nan_;
  Grid out_grid_;
};

template <class Number>
void take_steps(Run& run, RowReduction reduction) {
  // Counting the sources and reducing them share one sort.
  if (reduction.may_lack_sources && reduction.reduce == Reduce::mean &&
      reduction.options.strategy == Strategy::automatic)
    reduction.placement = run.group(reduction.placement, /*stable=*/false);
  Steps<Number> steps(run, reduction);
  if (const auto fold = fold_after_fill(reduction.out.dtype, reduction.values.dtype,
                                        reduction.reduce, reduction.options))
    return steps.fill_and_fold(*fold);
  if (is_exact_sum(reduction.out.dtype, reduction.reduce, reduction.options))
    return steps.round_exactly();
  if (reduction.reduce == Reduce::assign) return steps.assign();
  if (!steps.locate()) steps.accumulate();
}

}  // namespace

Status check_reduction(const char* op, const Argument& out, const Argument& src, Reduce reduce,
                       const ScatterOptions& options) {
  if (reduce > Reduce::assign) return invalid(op, "unknown reduction ", static_cast<int>(reduce));
  if (options.nan > Nan::skip)
    return invalid(op, "unknown NaN policy ", static_cast<int>(options.nan));
  const DType dtype = out.view.dtype;
  if (is_complex(dtype) != is_complex(src.view.dtype) ||
      (dtype != src.view.dtype && !widens_to(src.view.dtype, dtype))) {
    return invalid(op, out, " and ", src,
                   " differ in dtype, and the first is not a wider one of the same kind");
  }
  if (dtype == DType::boolean && reduce == Reduce::mean)
    return invalid(op, out, " cannot hold a mean");
  if (dtype == DType::u64 && (reduce == Reduce::mean || is_extreme(reduce)))
    return invalid(op, out, " takes only sum, mul and assign");
  if (options.fill && is_integer(dtype) && !holds(dtype, *options.fill)) {
    return invalid(op, out, " cannot hold the fill ", options.fill->real);
  }
  if (is_complex(dtype) && (fold_of(reduce) != Fold::sum || options.nan == Nan::skip ||
                            (options.fill && options.fill->real != 0))) {
    return invalid(
        op, "complex numbers take sum, mean and assign, with no NaN skipped and no fill but 0");
  }
  if (options.fallbacks &&
      (options.fallbacks->dtype != DType::i64 || element_count(*options.fallbacks) != 1)) {
    return invalid(op, Argument{"fallbacks", *options.fallbacks}, " must be one i64");
  }
  if (!options.positions) return {};
  const ConstView positions = *options.positions;
  if (!is_extreme(reduce)) return invalid(op, "only min and max have positions");
  if (positions.dtype == DType::i64 && same_shape(positions, out.view)) return {};
  return invalid(op, Argument{"positions", positions}, " must be i64, with the shape of ", out);
}

std::optional<Fold> single_fold(DType out, DType src, Reduce reduce,
                                const ScatterOptions& options) {
  const bool plain = options.include_self && !options.fill && !options.positions &&
                     !options.saturate && (options.nan == Nan::propagate || is_integer(src));
  const bool has_fold = reduce == Reduce::sum || is_extreme(reduce) ||
                        (reduce == Reduce::mul && own_accumulator(src) == src && !options.exact);
  const bool fits = has_strategies(src) && (out == src || out == own_accumulator(src));
  return plain && has_fold && fits && !is_exact_sum(out, reduce, options)
             ? std::optional(fold_of(reduce))
             : std::nullopt;
}

std::optional<Fold> fold_after_fill(DType out, DType src, Reduce reduce, ScatterOptions options) {
  if (!options.fill) return std::nullopt;
  const bool is_neutral =
      options.fill->kind == Fill::Kind::identity ||
      (!is_extreme(reduce) && options.fill->real == (reduce == Reduce::mul ? 1 : 0));
  options.fill = std::nullopt;
  options.include_self = true;
  return is_neutral ? single_fold(out, src, reduce, options) : std::nullopt;
}

bool has_plain_positions(DType out, DType src, const ScatterOptions& options) {
  return options.positions && (options.nan == Nan::propagate || is_integer(src)) &&
         !options.saturate && out == src && has_strategies(src);
}

bool is_exact_sum(DType out, Reduce reduce, const ScatterOptions& options) {
  return options.exact && !is_integer(out) && (reduce == Reduce::sum || reduce == Reduce::mean);
}

bool is_plain_exact_sum(DType out, Reduce reduce, const ScatterOptions& options) {
  return is_exact_sum(out, reduce, options) && reduce == Reduce::sum && !options.fill;
}

DType accumulator_for(DType out, Reduce reduce) {
  if (!is_integer(out)) return out == DType::f64 ? DType::f64 : DType::f32;
  // A mean is within the range of its type even where the sum is not.
  return size_of(out) == 8 || out == DType::u32 || reduce == Reduce::mean ? DType::i64 : DType::i32;
}

Elements converted(Run& run, const Elements& values, Grid grid, DType dtype) {
  if (values.dtype == dtype) return values;
  const Elements copy = run.scratch(dtype, grid);
  if (is_integer(dtype)) {
    run.each(grid, Widen<std::int64_t>{copy, values, false, 0});
  } else {
    run.each(grid, Widen<double>{copy, values, false, 0});
  }
  return copy;
}

Elements reducible(Run& run, const Elements& values, Grid grid, DType accumulator) {
  const bool fits = has_strategies(values.dtype) && own_accumulator(values.dtype) == accumulator;
  return fits ? values : converted(run, values, grid, accumulator);
}

Elements count_updates(Run& run, const Placement& placement) {
  const Elements counts = run.filled(DType::i64, {1, placement.slots, 1}, std::int64_t{0});
  run.reduce(counting_problem(run.op(), counts, placement.updates, placement.slots, placement.map));
  return for_each_slot(counts);
}

void reduce_rows(Run& run, const RowReduction& reduction) {
  const Elements& out = reduction.out;
  const Grid& grid = reduction.value_grid;
  const std::optional<Fold> fold =
      single_fold(out.dtype, reduction.values.dtype, reduction.reduce, reduction.options);
  if (fold && (!reduction.sums_in_f64 || out.dtype == DType::f64)) {
    run.reduce(problem_for(run, reduction, *fold, out, reduction.values),
               {reduction.options.strategy, reduction.options.chosen});
  } else if (grid.batches != 0 && grid.width != 0) {
    (is_integer(out.dtype) ? take_steps<std::int64_t> : take_steps<double>)(run, reduction);
  }
}

}  // namespace strew::detail
