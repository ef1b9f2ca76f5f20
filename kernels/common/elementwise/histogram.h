// Elementwise kernels for the histograms that need more than even bins on one axis.
#pragma once

#include <cmath>
#include <cstdint>

#include "strew/atomics/dispatch.h"
#include "strew/kernels/common/bin_grid.h"
#include "strew/kernels/common/elementwise/index.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail {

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

// Runs over the samples, and writes down their slots.
struct BinSamples {
  BinGrid bins;
  ResolvedIndex resolved;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    resolved.set(bins.grid.number(at), bins.slot(at));
  }
};

// Batches of a column, for the two kernels that reduce one. A row of their grid is a tile, and
// neighbouring places read neighbouring elements.
struct ColumnTiles {
  static constexpr std::int64_t kLanes = 32;
  static constexpr std::int64_t kTile = 128 * kLanes;

  Elements column;
  std::int64_t rows;

  [[nodiscard]] Grid grid(std::int64_t batches) const {
    return {batches, (rows + kTile - 1) / kTile, kLanes};
  }

  template <class Take>
  STREW_INLINE void for_each_at(Place at, Take take) const {
    const std::int64_t end = (at.row + 1) * kTile < rows ? (at.row + 1) * kTile : rows;
    for (std::int64_t row = at.row * kTile + at.column; row < end; row += kLanes)
      take(column.load<double>({at.batch, row, 0}));
  }
};

// For a column with one batch.
struct FindRange {
  ColumnTiles tiles;
  double* range;  // The least and the greatest.

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    double least = op::Min::kIdentity<double>;
    double greatest = op::Max::kIdentity<double>;
    tiles.for_each_at(at, [&](double value) {
      least = op::Min{}(least, value);
      greatest = op::Max{}(greatest, value);
    });
    apply_atomically(op::Min{}, range, least);
    apply_atomically(op::Max{}, range + 1, greatest);
  }
};

struct SumBatches {
  ColumnTiles tiles;
  double* totals;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    double sum = op::Add::kIdentity<double>;
    tiles.for_each_at(at, [&](double value) { sum += value; });
    apply_atomically(op::Add{}, totals + at.batch, sum);
  }
};

// Runs over the edges, and computes them as NumPy does for an automatic range, in the edges' type.
struct SpreadEdges {
  const char* op;
  Elements edges;
  std::int64_t bins;
  const double* range;  // The least and the greatest sample.

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    const auto round = [&](double x) -> double {
      if (edges.dtype == DType::f16) return static_cast<float>(f16(x));
      return edges.dtype == DType::f32 ? static_cast<float>(x) : x;
    };
    double low = range[0];
    double high = range[1];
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
