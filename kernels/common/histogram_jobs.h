// Jobs for the histograms that are more than even bins on one axis. jobs.h says what a job is.
#pragma once

#include <cmath>
#include <cstdint>

#include "strew/atomics/dispatch.h"
#include "strew/kernels/common/elements.h"
#include "strew/kernels/common/even_bins.h"
#include "strew/kernels/common/index_jobs.h"

namespace strew::detail {

// One axis of a histogram.
struct AxisBins {
  std::int64_t count;
  Elements edges;  // A column of count + 1, unless the bins are even.
  EvenBins even;
  bool is_even;
  bool even_in_f32;

  [[nodiscard]] STREW_INLINE double edge(std::int64_t k) const {
    if (!is_even) return edges.load<double>({0, k, 0});
    const double wide = k == count ? even.high : even.edge<double>(static_cast<double>(k));
    return even_in_f32 ? static_cast<float>(wide) : wide;
  }

  // -1 below the bins and `count` above them. The sample is not NaN.
  template <class Number>
  [[nodiscard]] STREW_INLINE std::int64_t search(Number sample) const {
    if (sample == edges.load<Number>({0, count, 0})) return count - 1;
    return count_not_above(edges, count + 1, sample) - 1;
  }

  [[nodiscard]] STREW_INLINE std::int64_t bin(double sample) const {
    if (!is_even) {
      // Explicit edges are often even ones, and then a guess saves the search.
      const double guess =
          (sample - edge(0)) / (edge(count) - edge(0)) * static_cast<double>(count);
      const auto k =
          guess >= 0 && guess < static_cast<double>(count) ? static_cast<std::int64_t>(guess) : 0;
      return edge(k) <= sample && sample < edge(k + 1) ? k : search(sample);
    }
    if (sample < edge(0)) return -1;
    return even_in_f32 ? even.bin(static_cast<float>(sample)) : even.bin(sample);
  }
};

// Over the edges, but for the first.
struct CheckEdges {
  const char* op;
  Elements edges;
  bool integers;
  bool strictly;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    const Place next = at.in_row(at.row + 1);
    const auto low = edges.load<double>(at);
    const auto high = edges.load<double>(next);
    const bool ordered = integers ? edges.load<std::int64_t>(at) <= edges.load<std::int64_t>(next)
                                  : (strictly ? low < high : low <= high);
    if (!ordered) faults.post({strictly ? Fault::crowded_edges : Fault::bad_edge, op, at.row});
  }
};

// Over the samples' grid. Each batch and column has a histogram of its own; or, with several axes,
// a row is one point.
struct BinSamples {
  Elements samples;
  Grid grid;
  int axes;
  AxisBins bins[kMaxRank];
  bool as_integers[kMaxRank];
  bool flow;
  ResolvedIndex resolved;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    std::int64_t flat = at.batch * grid.width + at.column;
    bool placed = true;
    for (int axis = 0; placed && axis < axes; ++axis) {
      const Place coordinate{at.batch, at.row, at.column + axis};
      const auto sample = samples.load<double>(coordinate);
      const AxisBins& along = bins[axis];
      const std::int64_t bin = as_integers[axis]
                                   ? along.search(samples.load<std::int64_t>(coordinate))
                                   : along.bin(sample);
      placed = sample == sample && (flow || (bin >= 0 && bin < along.count));
      flat = flow ? flat * (along.count + 2) + bin + 1 : flat * along.count + bin;
    }
    resolved.set(grid.number(at), placed ? flat : resolved.slots);
  }
};

// Reduces each batch of a column into one f64. A row of the grid is a tile, and neighbouring places
// read neighbouring elements.
template <class Op>
struct Summarize {
  static constexpr std::int64_t kLanes = 32;
  static constexpr std::int64_t kTile = 128 * kLanes;

  Elements column;
  std::int64_t rows;
  double* results;

  [[nodiscard]] static Grid grid_for(std::int64_t batches, std::int64_t rows) {
    return {batches, (rows + kTile - 1) / kTile, kLanes};
  }

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    constexpr double kIdentity = Op::template kIdentity<double>;
    double partial = kIdentity;
    const std::int64_t end = (at.row + 1) * kTile < rows ? (at.row + 1) * kTile : rows;
    for (std::int64_t row = at.row * kTile + at.column; row < end; row += kLanes) {
      partial = Op{}(partial, column.load<double>({at.batch, row, 0}));
    }
    apply_atomically(Op{}, results + at.batch, partial);
  }
};

// Over the edges. These are NumPy's for an automatic range, whose arithmetic is in the edges' type.
struct SpreadEdges {
  const char* op;
  Elements edges;
  std::int64_t bins;
  const double* least;  // Null if there are no samples.
  const double* greatest;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    const auto round = [&](double x) {
      return edges.dtype == DType::f32 ? static_cast<float>(x) : x;
    };
    double low = least != nullptr ? *least : 0;
    double high = least != nullptr ? *greatest : 1;
    if (!std::isfinite(round(high - low))) faults.post({Fault::bad_range, op});
    if (low == high) {
      low = round(low - 0.5);
      high = round(high + 0.5);
    }
    const double step = round(round(high - low) / round(static_cast<double>(bins)));
    const double offset = round(round(static_cast<double>(at.row)) * step);
    edges.store(at, at.row == bins ? high : unfused_sum(offset, low));
  }
};

// Over the edges.
struct ListEdges {
  Elements edges;
  AxisBins bins;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    edges.store(at, bins.edge(at.row));
  }
};

// Over batches of flattened histograms.
struct Density {
  Elements out;
  Elements counts;
  const double* totals;
  int axes;
  AxisBins bins[kMaxRank];

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    auto density = counts.load<double>(at);
    std::int64_t rest = at.row;
    for (int axis = axes - 1; axis >= 0; rest /= bins[axis--].count) {
      const std::int64_t k = rest % bins[axis].count;
      density /= bins[axis].edge(k + 1) - bins[axis].edge(k);
    }
    out.store(at, density / totals[at.batch]);
  }
};

}  // namespace strew::detail
