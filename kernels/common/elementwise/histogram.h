// Elementwise kernels for the histograms that need more than even bins on one axis.
#pragma once

#include <cmath>
#include <cstdint>

#include "strew/atomics/dispatch.h"
#include "strew/kernels/common/elementwise/index.h"
#include "strew/kernels/common/even_bins.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail {

// One axis of a histogram.
struct AxisBins {
  std::int64_t count;
  Elements edges;  // A column of count + 1, unless the bins are even.
  EvenBins even;
  bool is_even;
  bool even_in_f32;  // The edges are plain, and are compared in f32.

  [[nodiscard]] STREW_INLINE double computed_edge(std::int64_t k) const {
    return k == count ? even.high : even.computed_edge(static_cast<double>(k));
  }

  [[nodiscard]] STREW_INLINE double edge(std::int64_t k) const {
    return is_even ? even.kept(computed_edge(k)) : edges.load<double>({0, k, 0});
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
      const auto at = [this](std::int64_t k) { return edges.load<double>({0, k, 0}); };
      const double guess = (sample - at(0)) / (at(count) - at(0)) * static_cast<double>(count);
      const auto k =
          guess >= 0 && guess < static_cast<double>(count) ? static_cast<std::int64_t>(guess) : 0;
      return at(k) <= sample && sample < at(k + 1) ? k : search(sample);
    }
    if (sample < even.kept(even.low)) return -1;
    if (!even.can_scale()) return even.bin_by_search(sample);
    return even_in_f32 ? even.bin_by_scaling(static_cast<float>(sample))
                       : even.bin_by_scaling(sample);
  }
};

// The type in which numbers are compared: as in NumPy, an integer that holds both kinds, or f64.
enum class Compared : std::uint8_t { f64, i64, u64 };

// Runs over each pair of neighbouring edges, and checks that they are in order.
struct CheckEdges {
  const char* op;
  Elements edges;
  Compared type;
  bool strictly;

  template <class Number>
  [[nodiscard]] STREW_INLINE bool rises(Place at) const {
    const auto low = edges.load<Number>(at);
    const auto high = edges.load<Number>(at.in_row(at.row + 1));
    return strictly ? low < high : low <= high;
  }

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    const bool ordered = type == Compared::f64   ? rises<double>(at)
                         : type == Compared::i64 ? rises<std::int64_t>(at)
                                                 : rises<std::uint64_t>(at);
    if (!ordered) faults.post({strictly ? Fault::crowded_edges : Fault::bad_edge, op, at.row});
  }
};

// Runs over the samples, and finds their bins. Each batch and column has its own histogram. With
// several axes, each row is one point instead.
struct BinSamples {
  Elements samples;
  Grid grid;
  int axes;
  AxisBins bins[kMaxRank];
  Compared types[kMaxRank];
  bool flow;
  ResolvedIndex resolved;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    std::int64_t flat = at.batch * grid.width + at.column;
    bool placed = true;
    for (int axis = 0; placed && axis < axes; ++axis) {
      const Place coordinate{at.batch, at.row, at.column + axis};
      const auto sample = samples.load<double>(coordinate);
      const AxisBins& along = bins[axis];
      std::int64_t bin = 0;
      switch (types[axis]) {
        case Compared::f64: bin = along.bin(sample); break;
        case Compared::i64: bin = along.search(samples.load<std::int64_t>(coordinate)); break;
        case Compared::u64: bin = along.search(samples.load<std::uint64_t>(coordinate)); break;
      }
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

// Runs over the edges, and computes them as NumPy does for an automatic range, in the edges' type.
struct SpreadEdges {
  const char* op;
  Elements edges;
  std::int64_t bins;
  const double* least;
  const double* greatest;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    const auto round = [&](double x) -> double {
      if (edges.dtype == DType::f16) return static_cast<float>(f16(x));
      return edges.dtype == DType::f32 ? static_cast<float>(x) : x;
    };
    double low = *least;
    double high = *greatest;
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

// Runs over the edges of even bins, and writes them out.
struct ListEdges {
  Elements edges;
  AxisBins bins;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    edges.store(at, bins.computed_edge(at.row));
  }
};

// Runs over i64 counts, and reports any that does not fit in an i32.
struct CheckNarrow {
  const char* op;
  Elements counts;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    const std::int64_t count = counts.get<std::int64_t>(at);
    if (count != static_cast<std::int32_t>(count))
      faults.post({Fault::overflow, op, at.row, count});
  }
};

// Runs over batches of flattened histograms, and turns their counts into densities.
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
