// The ops that are about a histogram's bins: their edges, and densities.
#include <cmath>
#include <cstdint>

#include "strew/ops/histogram.h"
#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/bin_edges.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/op_executor.h"

namespace strew {
namespace detail {
namespace {

constexpr const char* kEdges = "histogram_edges";

// The least and the greatest of a column.
const double* find_range(OpExecutor& exec, const ColumnTiles& tiles) {
  const Elements range = exec.scratch(DType::f64, {1, 1, 2});
  exec.fill(range, {1, 1, 1}, HUGE_VAL);
  exec.fill(range.from_column(1), {1, 1, 1}, -HUGE_VAL);
  exec.for_each(tiles.grid(1), FindRange{tiles, static_cast<double*>(range.data)});
  return static_cast<const double*>(range.data);
}

const double* sum_batches(OpExecutor& exec, const ColumnTiles& tiles, std::int64_t batches) {
  auto* const totals = static_cast<double*>(exec.filled(DType::f64, {1, batches, 1}, -0.0).data);
  exec.for_each(tiles.grid(batches), SumBatches{tiles, totals});
  return totals;
}

Status check_edges(const Argument& edges) {
  const ConstView& view = edges.view;
  if (view.rank != 1 || view.shape[0] < 2 || !is_edge_dtype(view.dtype)) {
    return invalid(kEdges, edges,
                   " must be f64, f32 or f16, with one axis and at least two entries");
  }
  return check_slots(kEdges, edges, view.shape[0] - 1);
}

}  // namespace
}  // namespace detail

Status histogram_edges(const Context& context, const View& edges, const ConstView& samples) {
  using namespace detail;
  const ConstView edges_view = edges;
  const Argument out{"edges", edges_view};
  const Argument input{"samples", samples};
  Status status = check_arguments(kEdges, context, {out}, {input});
  if (status.ok()) status = check_edges(out);
  if (!status.ok()) return status;
  if (is_complex(samples.dtype)) return invalid(kEdges, input, " must be real");
  if (size_of(edges.dtype) < size_of(edge_dtype(samples.dtype))) {
    return invalid(kEdges, out, " must be ", name_of(edge_dtype(samples.dtype)), " at least, for ",
                   input);
  }

  const std::int64_t bins = edges.shape[0] - 1;
  const std::int64_t count = element_count(samples);
  if (count == 0) return histogram_edges(context, edges, BinRange{0, 1});
  return execute(context, kEdges, [&](OpExecutor& exec) {
    const Elements column = exec.input(samples, {0, samples.rank});
    const double* const range = find_range(exec, {column, count});
    // On the CPU, a fault must stop the op before `edges` changes.
    const bool is_staged = exec.backend().kind() == Backend::Kind::cpu;
    const Grid grid{1, bins + 1, 1};
    const Elements to = exec.output(edges, {0, 1});
    const Elements made = is_staged ? exec.scratch(edges.dtype, grid) : to;
    exec.for_each(grid, SpreadEdges{kEdges, made, bins, range});
    exec.for_each({1, bins, 1}, CheckEdges{kEdges, made, Compared::f64, /*strictly=*/true});
    if (is_staged) exec.convert(to, made, grid);
  });
}

Status histogram_edges(const Context& context, const View& edges, BinRange range) {
  using namespace detail;
  const ConstView edges_view = edges;
  const Argument out{"edges", edges_view};
  AxisBins bins{};
  Status status = check_arguments(kEdges, context, {out}, {});
  if (status.ok()) status = check_edges(out);
  range.edge_dtype = edges.dtype;
  if (status.ok())
    status =
        make_even_axis(kEdges, range, edges.shape[0] - 1, edges.dtype, /*are_points=*/false, bins);
  if (!status.ok()) return status;
  return execute(context, kEdges, [&](OpExecutor& exec) {
    exec.for_each({1, edges.shape[0], 1}, ListEdges{exec.output(edges, {0, 1}), bins});
  });
}

Status histogram_density(const Context& context, const View& out, const ConstView& counts,
                         const std::vector<Bins>& bins, DType samples) {
  using namespace detail;
  constexpr const char* kOp = "histogram_density";
  const ConstView out_view = out;
  const Argument out_argument{"out", out_view};
  const Argument input{"counts", counts};
  Status status = check_arguments(kOp, context, {out_argument}, {input});
  if (!status.ok()) return status;
  if (out.dtype != DType::f64 || !same_shape(out, counts) || is_complex(counts.dtype)) {
    return invalid(kOp, out_argument, " must be f64, with the shape of ", input,
                   ", which must be real");
  }
  if (size_of(samples) == 0 || is_complex(samples))
    return invalid(kOp, "samples cannot be ", name_of(samples));
  const auto bin_rank = static_cast<int>(bins.size());
  if (bin_rank == 0 || bin_rank > counts.rank)
    return invalid(kOp, input, " cannot have ", bin_rank, " axes of bins");
  const RowAxes bin_axes{counts.rank - bin_rank, counts.rank};
  const Grid grid = grid_of(counts, bin_axes);
  BinAxes axes;
  SampleDtypes dtypes{};
  dtypes.fill(samples);
  status = check_slots(kOp, input, grid.rows);
  if (status.ok())
    status = axes.analyse(kOp, context, out_argument, out_argument, bin_axes.begin, bins, dtypes,
                          /*are_points=*/bin_rank != 1, /*flow=*/false);
  if (!status.ok()) return status;

  return execute(context, kOp, [&](OpExecutor& exec) {
    Density kernel{exec.output(out, bin_axes), exec.input(counts, bin_axes), nullptr, bin_rank, {}};
    axes.prepare(exec, kernel.bins);
    kernel.totals = sum_batches(exec, {kernel.counts, grid.rows}, grid.batches);
    exec.for_each(grid, kernel);
  });
}

}  // namespace strew
