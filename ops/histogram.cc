#include "strew/ops/histogram.h"

#include <algorithm>
#include <cstdint>

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/bin_edges.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/layout.h"
#include "strew/ops/internal/reduction_checks.h"
#include "strew/ops/internal/samples.h"
#include "strew/ops/lowering/reduction.h"
#include "strew/ops/lowering/route.h"

namespace strew {
namespace detail {
namespace {

// The axes of `counts` are the batches, then the bins, and then one more if there are several
// weights for each sample. `each` has an element for each sample.
Status check_counts(const char* op, const Argument& counts, const ConstView& each,
                    const ConstView& batches, int bin_rank, const std::optional<ConstView>& given) {
  const ConstView weights = or_empty(given);
  const int weight_rank = given && weights.rank > each.rank ? 1 : 0;

  const int rank = batches.rank + bin_rank + weight_rank;
  if (!given && counts.view.dtype != DType::i64) return invalid(op, counts, " must be i64");
  if (counts.view.rank != rank || !starts_with(counts.view, batches)) {
    return invalid(op, counts, " must have ", rank, " axes: the samples' ", batches.rank,
                   " of batches, ", bin_rank, " of bins and ", weight_rank, " of weights");
  }
  if (!given) return {};
  const Argument argument{"weights", weights};
  if (weights.rank != each.rank + weight_rank || !starts_with(weights, each) ||
      (weight_rank == 1 && weights.shape[each.rank] != counts.view.shape[rank - 1])) {
    return invalid(op, argument,
                   " must have one for each sample, or a row as long as the last axis of ", counts);
  }
  return check_reduction(op, counts, argument, Reduce::sum, {});
}

// Even bins on one axis, which the strategies count straight from the samples.
void count_evenly(OpExecutor& exec, const Elements& counts, const ConstView& samples,
                  const BinAxes& axes, Choice choice) {
  AxisBins bins{};
  axes.prepare(exec, &bins);
  // Order does not matter to a count, so any dense layout will do.
  const void* const data = is_dense(samples) ? samples.data : exec.packed_input(samples).data;
  exec.reduce(counting_problem(exec.op(), counts, element_count(samples), bins.even.count,
                               sample_map(data, samples.dtype, bins)),
              choice);
}

// A weighted histogram is a scatter of the weights, which are summed in f64 as NumPy sums them.
class WeightSum {
 public:
  WeightSum(const View& counts, const ConstView& weights, Choice choice, bool exact)
      : weights_(as_reals(weights)),
        options_{0, Bounds::drop, false, choice.requested, choice.chosen} {
    options_.exact = exact;
    route_ = lower({as_reals(counts).dtype, weights_.dtype, Reduce::sum, options_,
                    /*sums_in_f64=*/!is_integer(weights_.dtype)});
  }

  [[nodiscard]] bool checks_index() const { return route_.checks_index_in_time(); }

  // An exact sum may need to read its index again, and to change it.
  [[nodiscard]] bool takes_slot_maps() const { return route_.method != Route::Method::exact_sum; }

  // Enough of the problem to ask a back end about it.
  [[nodiscard]] Problem outline(const Placement& placement, int sample_rank) const {
    const Elements cells{nullptr, route_.accumulator};
    return folding_problem("", Fold::sum, placement, 1, grid_of(weights_, {0, sample_rank}).width,
                           cells, cells);
  }

  void run(OpExecutor& exec, const Placement& placement, const Elements& counts,
           int sample_rank) const {
    reduce_rows(exec, route_,
                {options_, placement, counts, exec.input(weights_, {0, sample_rank}),
                 grid_of(weights_, {0, sample_rank})});
  }

 private:
  ConstView weights_;
  ScatterOptions options_;
  Route route_{};
};

// Bins are found inside the reduction if the back end can do that. If not, a step of its own writes
// them down as an index.
Placement place_samples(OpExecutor& exec, const BinGrid& bins, const WeightSum* sum,
                        int sample_rank, Strategy requested) {
  Placement placement{GridMap{&bins}, bins.grid.size(), static_cast<Slot>(bins.slots)};
  const Problem problem =
      sum != nullptr ? sum->outline(placement, sample_rank) : counting_problem("", {}, placement);
  if (!problem.is_empty() && (sum == nullptr || sum->takes_slot_maps()) &&
      !exec.backend().select(problem, requested).declines_shortcut) {
    return placement;
  }
  const ResolvedIndex places = resolved_index(exec, placement.updates, bins.slots);
  exec.for_each(bins.grid, BinSamples{bins, places});
  placement.map = places.map();
  return placement;
}

Status histogram(const char* op, const Context& context, const View& counts, const Samples& samples,
                 const std::vector<Bins>& bins, const HistogramOptions& options) {
  const ConstView counts_view = counts;
  const ConstView weights = or_empty(options.weights);
  const ConstView& each = samples.first();
  const ConstView batches = samples.batches();
  const Argument out{"counts", counts_view};
  const auto bin_rank = static_cast<int>(bins.size());
  Status status = check_arguments(op, context, {out}, {{"weights", weights}});
  if (status.ok()) status = check_counts(op, out, each, batches, bin_rank, options.weights);
  if (!status.ok()) return status;
  const RowAxes slot_axes{0, batches.rank + bin_rank};
  const std::int64_t slots = grid_of(counts, slot_axes).rows;
  BinAxes axes;
  status = check_slots(op, out, slots);
  if (status.ok())
    status = axes.analyse(op, context, out, out, batches.rank, bins, samples.dtypes(),
                          samples.are_points(), options.flow);
  if (!status.ok()) return status;

  const Choice choice{options.strategy, options.chosen};
  const bool is_plain = bin_rank == 1 && !bins[0].edges && !options.weights && !options.flow &&
                        !options.axis && (has_strategies(each.dtype) || size_of(each.dtype) == 1);
  return execute(context, op, [&](OpExecutor& exec) {
    const Elements target = exec.output(as_reals(counts), slot_axes);
    if (is_plain) return count_evenly(exec, target, each, axes, choice);

    const BinGrid grid = samples.prepare(exec, axes, options.flow, slots);
    if (options.weights) {
      const WeightSum sum(counts, weights, choice, options.exact);
      return sum.run(exec, place_samples(exec, grid, &sum, each.rank, options.strategy), target,
                     each.rank);
    }
    const Placement placement = place_samples(exec, grid, nullptr, each.rank, options.strategy);
    exec.reduce(counting_problem(op, target, placement), choice);
  });
}

}  // namespace
}  // namespace detail

Status histogram(const Context& context, const View& counts, const ConstView& samples,
                 const Bins& bins, const HistogramOptions& options) {
  constexpr const char* kOp = "histogram";
  detail::Samples given;
  const Status status = given.from_tensor(kOp, context, {"counts", counts}, samples, options.axis);
  return status.ok() ? detail::histogram(kOp, context, counts, given, {bins}, options) : status;
}

Status histogramdd(const Context& context, const View& counts, const ConstView& points,
                   const std::vector<Bins>& bins, const HistogramOptions& options) {
  constexpr const char* kOp = "histogramdd";
  detail::Samples given;
  const Status status =
      given.from_points(kOp, context, {"counts", counts}, points, bins.size(), options.axis);
  return status.ok() ? detail::histogram(kOp, context, counts, given, bins, options) : status;
}

Status histogramdd_columns(const Context& context, const View& counts,
                           const std::vector<ConstView>& columns, const std::vector<Bins>& bins,
                           const HistogramOptions& options) {
  constexpr const char* kOp = "histogramdd";
  detail::Samples given;
  const Status status =
      given.from_columns(kOp, context, {"counts", counts}, columns, bins.size(), options.axis);
  return status.ok() ? detail::histogram(kOp, context, counts, given, bins, options) : status;
}

Status histogram_places(const Context& context, const View& places, const ConstView& samples,
                        const std::vector<Bins>& bins, const std::vector<std::int64_t>& sizes,
                        const HistogramOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "histogram_places";
  const ConstView places_view = places;
  const Argument out{"places", places_view};
  const auto bin_rank = static_cast<int>(bins.size());
  Samples given;
  Status status = bin_rank == 1
                      ? given.from_tensor(kOp, context, out, samples, options.axis)
                      : given.from_points(kOp, context, out, samples, bins.size(), options.axis);
  if (!status.ok()) return status;
  ConstView counts = given.batches();
  if (sizes.size() != bins.size() || counts.rank + bin_rank > kMaxRank)
    return invalid(kOp, "it takes a size for each axis of bins, and at most ", kMaxRank, " axes");

  const int batch_rank = counts.rank;
  counts.dtype = DType::i64;
  counts.strides = {};
  for (const std::int64_t size : sizes)
    counts.shape[counts.rank++] =
        std::clamp<std::int64_t>(size, 0, kMaxSlots + 1) + (options.flow ? 2 : 0);
  const Argument shape{"counts", counts};
  const std::int64_t slots = has_sane_size(counts) ? element_count(counts) : kMaxSlots + 1;
  const ResolvedIndex resolved{places.data, slots};
  BinAxes axes;
  status = check_slots(kOp, shape, slots);
  if (status.ok())
    status = axes.analyse(kOp, context, out, shape, batch_rank, bins, given.dtypes(),
                          given.are_points(), options.flow);
  if (!status.ok()) return status;
  const DType dtype = resolved.is_64_bit() ? DType::i64 : DType::i32;
  const std::int64_t count = element_count(given.first());
  if (places.dtype != dtype || places.rank != 1 || places.shape[0] != count || !is_dense(places))
    return invalid(kOp, out, " must be ", count, " adjacent ", name_of(dtype));

  return execute(context, kOp, [&](OpExecutor& exec) {
    const BinGrid grid = given.prepare(exec, axes, options.flow, slots);
    exec.for_each(grid.grid, BinSamples{grid, resolved});
  });
}

Status bincount(const Context& context, const View& counts, const ConstView& index,
                const BincountOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "bincount";
  const ConstView counts_view = counts;
  const ConstView weights = or_empty(options.weights);
  const Argument out{"counts", counts_view};
  const Argument argument{"index", index};
  ConstView no_batches = index;
  no_batches.rank = 0;
  Status status = check_arguments(kOp, context, {out}, {argument, {"weights", weights}});
  if (status.ok()) status = check_line(kOp, argument);
  if (status.ok()) status = check_counts(kOp, out, index, no_batches, 1, options.weights);
  if (!status.ok()) return status;
  const ConstView by_update = options.weights ? weights : index;
  const Index line = index;
  IndexForm form;
  status = form.analyse(kOp, context, line, out, {"weights", by_update}, {0, options.bounds});
  if (!status.ok()) return status;

  const Choice choice{options.strategy, options.chosen};
  return execute(context, kOp, [&](OpExecutor& exec) {
    const Elements target = exec.output(as_reals(counts), {0, 1});
    if (options.weights) {
      const WeightSum sum(counts, weights, choice, options.exact);
      const bool is_checked = sum.checks_index() && element_count(counts) != 0;
      return sum.run(exec, is_checked ? form.as_given(exec) : form.resolve(exec), target, 1);
    }
    const Placement placement = form.as_given(exec);
    exec.reduce(counting_problem(kOp, target, placement), choice);
  });
}

Status narrow_counts(const Context& context, const View& out, const ConstView& counts) {
  using namespace detail;
  constexpr const char* kOp = "narrow_counts";
  const ConstView out_view = out;
  const Argument narrow{"out", out_view};
  const Argument wide{"counts", counts};
  if (Status status = check_arguments(kOp, context, {narrow}, {wide}); !status.ok()) return status;
  if (counts.dtype != DType::i64 || counts.rank != 1)
    return invalid(kOp, wide, " must be i64, with one axis");
  if (out.dtype != DType::i32 || !same_shape(out, counts))
    return invalid(kOp, narrow, " must be i32, with the shape of ", wide);

  return execute(context, kOp, [&](OpExecutor& exec) {
    const Grid grid{1, counts.shape[0], 1};
    const Elements from = exec.input(counts, {0, 1});
    exec.for_each(grid, CheckNarrow{kOp, from});
    exec.convert(exec.output(out, {0, 1}), from, grid);
  });
}

}  // namespace strew
