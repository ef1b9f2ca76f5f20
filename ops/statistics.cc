#include "strew/ops/statistics.h"

#include <cmath>
#include <optional>

#include "strew/ops/arguments.h"
#include "strew/ops/errors.h"
#include "strew/ops/placement.h"
#include "strew/ops/reduction.h"

namespace strew {
namespace detail {
namespace {

// Each slot's maximum, and the sum of the exponentials about it.
struct Exponentials {
  Elements maxima;
  Elements sums;
};

// The values and their groups, for several reductions in turn.
class Sample {
 public:
  Sample(Run& run, const IndexForm& form, const ConstView& src, DType out, bool exact)
      : run_(run),
        exact_(exact),
        grid_(form.slot_grid()),
        wide_(accumulator_for(out, Reduce::sum)),
        placement_(run.group(form.resolve(run), /*stable=*/exact)),
        values_(reducible(run, run.input(src, form.update_axes()), form.update_grid(), wide_)) {}

  [[nodiscard]] const Placement& placement() const { return placement_; }
  [[nodiscard]] const Elements& values() const { return values_; }

  [[nodiscard]] Elements maxima() const { return reduce(Fold::max, -HUGE_VAL, {}); }
  [[nodiscard]] Elements sums(Centring::Function function, const Elements& centres) const {
    return reduce(Fold::sum, -0.0, Centring{function, centres.data});
  }

  // The sum of an empty slot is -0 if `wants_empty`, and else anything.
  [[nodiscard]] Exponentials exponentials(bool wants_empty) const {
    Problem problem = problem_into(Fold::max, {nullptr, wide_});
    problem.summary = Exponentiating{};
    if (!run_.backend().prefers(problem, Strategy::segmented)) {
      const Elements centres = maxima();
      return {centres, sums(Centring::exponential, centres)};
    }
    // Side by side, a slot's maxima and sums cost one miss.
    const Grid both{grid_.batches, grid_.rows, 2 * grid_.width};
    const Elements table = run_.scratch(wide_, both);
    if (wants_empty) run_.fill(table, both, -0.0);
    problem = problem_into(Fold::max, table);
    problem.summary = Exponentiating{table.from_column(grid_.width)};
    run_.reduce(problem);
    return {table, table.from_column(grid_.width)};
  }

 private:
  [[nodiscard]] Problem problem_into(Fold fold, const Elements& accs) const {
    return problem_of(run_.op(), fold, placement_, grid_.batches, grid_.width, accs, values_);
  }

  [[nodiscard]] Elements reduce(Fold fold, double identity,
                                std::optional<Centring> centring) const {
    const Elements accs = run_.filled(wide_, grid_, identity);
    Problem problem = problem_into(fold, accs);
    if (centring) problem.fusion = *centring;
    if (exact_ && fold == Fold::sum) problem.exactness = InOrder{};
    run_.reduce(problem);
    return accs;
  }

  Run& run_;
  bool exact_;
  Grid grid_;
  DType wide_;
  Placement placement_;
  Elements values_;
};

void normalize(Run& run, const IndexForm& form, const Sample& sample, const View& out,
               bool logarithm) {
  const Exponentials found = sample.exponentials(/*wants_empty=*/false);
  const Elements target = run.output(out, form.update_axes());
  const Grid grid = form.update_grid();
  const bool aligned =
      grid.width % 4 == 0 && target.holds_packs(4) && sample.values().holds_packs(4);
  visit_packs(found.sums.dtype, aligned, [&](auto zero, auto count) {
    run.each({grid.batches, grid.rows, grid.width / count},
             Normalize<decltype(zero), decltype(count)::value>{
                 target, sample.values(), found.maxima, found.sums, sample.placement().map,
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
  return execute(context, op, [&](Run& run) {
    steps(run, form, Sample(run, form, src, out.dtype, options.exact));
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
                 [&](Run& run, const IndexForm& form, const Sample& sample) {
                   normalize(run, form, sample, out, options.logarithm);
                 });
}

Status scatter_logsumexp(const Context& context, const View& out, const Index& index,
                         const ConstView& src, const StatisticOptions& options) {
  using namespace detail;
  return compute("scatter_logsumexp", context, out, index, src, out, options,
                 [&](Run& run, const IndexForm& form, const Sample& sample) {
                   const auto [maxima, sums] = sample.exponentials(/*wants_empty=*/true);
                   run.each(form.slot_grid(), FinishLogSumExp{run.output(out, form.slot_axes()),
                                                              maxima, sums, options.fill});
                 });
}

Status scatter_var(const Context& context, const View& out, const Index& index,
                   const ConstView& src, const StatisticOptions& options) {
  using namespace detail;
  return compute("scatter_var", context, out, index, src, out, options,
                 [&](Run& run, const IndexForm& form, const Sample& sample) {
                   const Grid grid = form.slot_grid();
                   const Elements counts = count_updates(run, sample.placement());
                   // A sum's error grows with the size of its terms. So the mean starts at one of
                   // the values, and moves by the mean distance from there: twice, since that
                   // value may be an outlier.
                   const Elements means = sample.maxima();
                   Elements offsets{};
                   for (int round = 0; round < 2; ++round) {
                     offsets = sample.sums(Centring::distance, means);
                     run.each(grid, Recentre{means, offsets, counts});
                   }
                   const Elements squares = sample.sums(Centring::square, means);
                   run.each(grid,
                            FinishVariance{run.output(out, form.slot_axes()), squares, offsets,
                                           counts, options.correction, options.fill});
                 });
}

}  // namespace strew
