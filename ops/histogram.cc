#include "strew/ops/histogram.h"

#include <algorithm>
#include <cstdint>

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/bin_edges.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/layout.h"
#include "strew/ops/internal/reduction_checks.h"
#include "strew/ops/lowering/reduction.h"
#include "strew/ops/lowering/route.h"

namespace strew {
namespace detail {
namespace {

// The axes of `counts` are the batches, then the bins, and then one more if there are several
// weights for each sample.
struct Shape {
  RowAxes sample_axes;
  int batch_rank;
  int weight_rank;  // 0 or 1.
};

// `each` has an element for each sample. `batches` gets the shape of the axes that are not counted.
Status find_batches(const char* op, const ConstView& each, std::optional<int> axis,
                    RowAxes& sample_axes, ConstView& batches) {
  batches = each;
  batches.rank = 0;
  sample_axes = {0, each.rank};
  if (!axis) return {};
  if (Status status = normalize_dim(op, {"samples", each}, *axis); !status.ok()) return status;
  sample_axes = {*axis, *axis + 1};
  batches.rank = each.rank - 1;
  std::copy(each.shape.begin() + *axis + 1, each.shape.end(), batches.shape.begin() + *axis);
  return {};
}

// With `are_points`, the last axis of the samples has a coordinate for each axis of bins.
Status find_each(const char* op, const Argument& samples, int bin_rank, bool are_points,
                 const HistogramOptions& options, ConstView& each) {
  each = samples.view;
  if (is_complex(each.dtype)) return invalid(op, samples, " must be real");
  if (!are_points) return {};
  if (each.rank != 2 || each.shape[1] != bin_rank || bin_rank == 0 || options.axis)
    return invalid(op, samples, " must be [N, ", bin_rank,
                   "], for as many axes of bins, with no batch");
  each.rank = 1;
  return {};
}

Status check_counts(const char* op, const Argument& counts, const ConstView& each, int bin_rank,
                    const HistogramOptions& options, Shape& shape) {
  ConstView batches;
  if (Status status = find_batches(op, each, options.axis, shape.sample_axes, batches);
      !status.ok())
    return status;
  const ConstView weights = or_empty(options.weights);
  shape.batch_rank = batches.rank;
  shape.weight_rank = options.weights && weights.rank > each.rank ? 1 : 0;

  const int rank = shape.batch_rank + bin_rank + shape.weight_rank;
  if (!options.weights && counts.view.dtype != DType::i64)
    return invalid(op, counts, " must be i64");
  if (counts.view.rank != rank || !starts_with(counts.view, batches)) {
    return invalid(op, counts, " must have ", rank, " axes: the samples' ", shape.batch_rank,
                   " of batches, ", bin_rank, " of bins and ", shape.weight_rank, " of weights");
  }
  if (!options.weights) return {};
  const Argument argument{"weights", weights};
  if (weights.rank != each.rank + shape.weight_rank || !starts_with(weights, each) ||
      (shape.weight_rank == 1 && weights.shape[each.rank] != counts.view.shape[rank - 1])) {
    return invalid(op, argument,
                   " must have one for each sample, or a row as long as the last axis of ", counts);
  }
  return check_reduction(op, counts, argument, Reduce::sum, {});
}

// Even bins on one axis, which the strategies count straight from the samples.
void count_evenly(OpExecutor& exec, const Elements& counts, const ConstView& samples,
                  const AxisBins& bins, Choice choice) {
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

// The kernel already has its grid and bins.
void bin_samples(OpExecutor& exec, BinSamples kernel, const ConstView& samples, RowAxes sample_axes,
                 const ResolvedIndex& places) {
  for (int axis = 0; axis < kernel.axes; ++axis) {
    const AxisBins& bins = kernel.bins[axis];
    kernel.types[axis] =
        bins.is_even ? Compared::f64 : compared_as(samples.dtype, bins.edges.dtype);
  }
  kernel.samples = exec.input(samples, sample_axes);
  kernel.resolved = places;
  exec.for_each(kernel.grid, kernel);
}

Status histogram(const char* op, const Context& context, const View& counts,
                 const ConstView& samples, const std::vector<Bins>& bins, bool are_points,
                 const HistogramOptions& options) {
  const ConstView counts_view = counts;
  const ConstView weights = or_empty(options.weights);
  const Argument out{"counts", counts_view};
  const Argument input{"samples", samples};
  Status status = check_arguments(op, context, {out}, {input, {"weights", weights}});
  const auto bin_rank = static_cast<int>(bins.size());
  ConstView each;
  Shape shape{};
  if (status.ok()) status = find_each(op, input, bin_rank, are_points, options, each);
  if (status.ok()) status = check_counts(op, out, each, bin_rank, options, shape);
  if (!status.ok()) return status;
  const RowAxes slot_axes{0, shape.batch_rank + bin_rank};
  const std::int64_t slots = grid_of(counts, slot_axes).rows;
  BinAxes axes;
  status = check_slots(op, out, slots);
  if (status.ok())
    status = axes.analyse(op, context, out, out, shape.batch_rank, bins, samples.dtype, are_points,
                          options.flow);
  if (!status.ok()) return status;

  const Choice choice{options.strategy, options.chosen};
  const bool is_plain = bin_rank == 1 && !bins[0].edges && !options.weights && !options.flow &&
                        !options.axis &&
                        (has_strategies(samples.dtype) || size_of(samples.dtype) == 1);
  return execute(context, op, [&](OpExecutor& exec) {
    const Elements target = exec.output(as_reals(counts), slot_axes);
    const Grid grid = grid_of(each, shape.sample_axes);
    BinSamples kernel{{}, grid, bin_rank, {}, {}, options.flow, {}};
    axes.prepare(exec, kernel.bins);
    if (is_plain) return count_evenly(exec, target, samples, kernel.bins[0], choice);

    const ResolvedIndex places = resolved_index(exec, grid.size(), slots);
    bin_samples(exec, kernel, samples, shape.sample_axes, places);
    const Placement placement{places.map(), grid.size(), static_cast<Slot>(slots)};
    if (options.weights) {
      const WeightSum sum(counts, weights, choice, options.exact);
      return sum.run(exec, placement, target, each.rank);
    }
    exec.reduce(counting_problem(op, target, placement.updates, placement.slots, placement.map),
                choice);
  });
}

}  // namespace
}  // namespace detail

Status histogram(const Context& context, const View& counts, const ConstView& samples,
                 const Bins& bins, const HistogramOptions& options) {
  return detail::histogram("histogram", context, counts, samples, {bins}, /*are_points=*/false,
                           options);
}

Status histogramdd(const Context& context, const View& counts, const ConstView& points,
                   const std::vector<Bins>& bins, const HistogramOptions& options) {
  return detail::histogram("histogramdd", context, counts, points, bins, /*are_points=*/true,
                           options);
}

Status histogram_places(const Context& context, const View& places, const ConstView& samples,
                        const std::vector<Bins>& bins, const std::vector<std::int64_t>& sizes,
                        const HistogramOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "histogram_places";
  const ConstView places_view = places;
  const Argument out{"places", places_view};
  const Argument input{"samples", samples};
  const auto bin_rank = static_cast<int>(bins.size());
  ConstView each;
  ConstView counts;
  RowAxes sample_axes{};
  Status status = check_arguments(kOp, context, {out}, {input});
  if (status.ok()) status = find_each(kOp, input, bin_rank, bin_rank != 1, options, each);
  if (status.ok()) status = find_batches(kOp, each, options.axis, sample_axes, counts);
  if (!status.ok()) return status;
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
    status = axes.analyse(kOp, context, out, shape, batch_rank, bins, samples.dtype,
                          /*are_points=*/bin_rank != 1, options.flow);
  if (!status.ok()) return status;
  const DType dtype = resolved.is_64_bit() ? DType::i64 : DType::i32;
  if (places.dtype != dtype || places.rank != 1 || places.shape[0] != element_count(each) ||
      !is_dense(places))
    return invalid(kOp, out, " must be ", element_count(each), " adjacent ", name_of(dtype));

  return execute(context, kOp, [&](OpExecutor& exec) {
    BinSamples kernel{{}, grid_of(each, sample_axes), bin_rank, {}, {}, options.flow, {}};
    axes.prepare(exec, kernel.bins);
    bin_samples(exec, kernel, samples, sample_axes, resolved);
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
  Shape shape{};
  Status status = check_arguments(kOp, context, {out}, {argument, {"weights", weights}});
  if (status.ok()) status = check_line(kOp, argument);
  if (status.ok()) status = check_counts(kOp, out, index, 1, {{}, nullptr, options.weights}, shape);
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
    exec.reduce(counting_problem(kOp, target, placement.updates, placement.slots, placement.map),
                choice);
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
    exec.for_each(grid, Widen<std::int64_t>{exec.output(out, {0, 1}), from, false, 0});
  });
}

}  // namespace strew
