#include "strew/ops/statistics.h"

#include <cmath>
#include <optional>

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/folds.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/reduction_checks.h"
#include "strew/ops/lowering/operands.h"

namespace strew {
namespace detail {
namespace {

// Each slot's maximum, and its sum of exp(value - maximum).
struct Exponentials {
  Elements maxima;
  Elements sums;
};

// The values and their groups, for several reductions in turn.
class Sample {
 public:
  Sample(OpExecutor& exec, const IndexForm& form, const ConstView& src, DType out, bool exact)
      : exec_(exec),
        exact_(exact),
        grid_(form.slot_grid()),
        wide_(accumulator_for(out, Reduce::sum)),
        placement_(form.resolve(exec)),
        values_(reducible(exec, exec.input(src, form.update_axes()), form.update_grid(), wide_)) {
    // Reductions by segments share one sort.
    const Problem centred = problem_of(Fold::sum, {nullptr, wide_}, Centring{});
    if (!centred.is_empty() &&
        is_segmented(exec.backend().select(centred, Strategy::automatic).strategy)) {
      placement_ = exec.group(placement_, /*stable=*/exact);
    }
  }

  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const Elements& values() const { return values_; }

  [[nodiscard]] Elements maxima() const { return reduce(Fold::max, -HUGE_VAL, {}); }
  [[nodiscard]] Elements sums(Centring::Function function, const Elements& centres) const {
    return reduce(Fold::sum, -0.0, Centring{function, centres.data});
  }

  // The sum of an empty slot is -0 if `wants_empty`, and is otherwise unspecified.
  [[nodiscard]] Exponentials exponentials(bool wants_empty) const {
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

 private:
  [[nodiscard]] Problem problem_into(Fold fold, const Elements& accs) const {
    return folding_problem(exec_.op(), fold, placement_, grid_.batches, grid_.width, accs, values_);
  }

  [[nodiscard]] Problem problem_of(Fold fold, const Elements& accs,
                                   std::optional<Centring> centring) const {
    Problem problem = problem_into(fold, accs);
    if (centring) problem.source = *centring;
    if (exact_ && fold == Fold::sum) problem.mode = InOrder{};
    return problem;
  }

  [[nodiscard]] Elements reduce(Fold fold, double identity,
                                std::optional<Centring> centring) const {
    const Elements accs = exec_.filled(wide_, grid_, identity);
    exec_.reduce(problem_of(fold, accs, centring));
    return accs;
  }

  OpExecutor& exec_;
  bool exact_;
  Grid grid_;
  DType wide_;
  Placement placement_;
  Elements values_;
};

void normalize(OpExecutor& exec, const IndexForm& form, const Sample& sample, const View& out,
               bool logarithm) {
  const Exponentials found = sample.exponentials(/*wants_empty=*/false);
  const Elements target = exec.output(out, form.update_axes());
  const Grid grid = form.update_grid();
  const bool aligned =
      target.holds_packs(4, grid.width) && sample.values().holds_packs(4, grid.width);
  visit_packs(found.sums.dtype, aligned, [&](auto zero, auto count) {
    exec.for_each({grid.batches, grid.rows, grid.width / count},
                  Normalize<decltype(zero), decltype(count)::value>{
                      target, sample.values(), found.maxima, found.sums, sample.placement().line(),
                      sample.placement().slots, logarithm});
  });
}

// `by_slot` has the shape of the slots, which for softmax is not that of `out`.
template <class Steps>
Status compute(const char* op, const Context& context, const ConstView& out, const Index& index,
               const ConstView& src, const ConstView& by_slot, const StatisticOptions& options,
               Steps steps) {
  const ConstView entries = entries_of(index);
  const Argument out_argument{"out", out};
  const Argument src_argument{"src", src};
  Status status = check_arguments(op, context, {out_argument}, {{"index", entries}, src_argument});
  if (status.ok()) status = check_reduction(op, out_argument, src_argument, Reduce::sum, {});
  if (!status.ok()) return status;
  if (!is_real_float(src.dtype)) return invalid(op, src_argument, " must hold floats");
  IndexForm form;
  status = form.analyse(op, context, index, {"out", by_slot}, src_argument,
                        {options.dim, options.bounds, options.sorted});
  if (!status.ok()) return status;
  return execute(context, op, [&](OpExecutor& exec) {
    steps(exec, form, Sample(exec, form, src, out.dtype, options.exact));
  });
}

}  // namespace
}  // namespace detail

Status scatter_softmax(const Context& context, const View& out, const Index& index,
                       const ConstView& src, std::int64_t slots, const StatisticOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "scatter_softmax";
  const ConstView out_view = out;
  int dim = options.dim;
  Status status = check_arguments(kOp, context, {{"out", out_view}}, {{"src", src}});
  if (status.ok()) status = normalize_dim(kOp, {"src", src}, dim);
  if (!status.ok()) return status;
  if (!same_shape(out, src))
    return invalid(kOp, Argument{"out", out_view}, " must have the shape of ",
                   Argument{"src", src});
  if (index.form() == Index::Form::coordinates) return invalid(kOp, "it takes no coordinates");
  ConstView by_slot = src;
  by_slot.shape[dim] = slots;
  by_slot.strides = {};
  if (slots < 0 || !has_sane_size(by_slot))
    return invalid(kOp, "there cannot be ", slots, " slots");

  return compute(kOp, context, out, index, src, by_slot, options,
                 [&](OpExecutor& exec, const IndexForm& form, const Sample& sample) {
                   normalize(exec, form, sample, out, options.logarithm);
                 });
}

Status scatter_logsumexp(const Context& context, const View& out, const Index& index,
                         const ConstView& src, const StatisticOptions& options) {
  using namespace detail;
  return compute("scatter_logsumexp", context, out, index, src, out, options,
                 [&](OpExecutor& exec, const IndexForm& form, const Sample& sample) {
                   const auto [maxima, sums] = sample.exponentials(/*wants_empty=*/true);
                   exec.for_each(form.slot_grid(),
                                 FinishLogSumExp{exec.output(out, form.slot_axes()), maxima, sums,
                                                 options.fill});
                 });
}

Status scatter_var(const Context& context, const View& out, const Index& index,
                   const ConstView& src, const StatisticOptions& options) {
  using namespace detail;
  return compute("scatter_var", context, out, index, src, out, options,
                 [&](OpExecutor& exec, const IndexForm& form, const Sample& sample) {
                   const Grid grid = form.slot_grid();
                   const Elements counts = count_updates(exec, sample.placement());
                   // A sum's error grows with the size of its terms. So the mean starts at one of
                   // the values, and moves by the mean distance from there: twice, since that
                   // value may be an outlier.
                   const Elements means = sample.maxima();
                   Elements offsets{};
                   for (int round = 0; round < 2; ++round) {
                     offsets = sample.sums(Centring::distance, means);
                     exec.for_each(grid, Recentre{means, offsets, counts});
                   }
                   const Elements squares = sample.sums(Centring::square, means);
                   exec.for_each(
                       grid, FinishVariance{exec.output(out, form.slot_axes()), squares, offsets,
                                            counts, options.correction, options.fill});
                 });
}

}  // namespace strew
