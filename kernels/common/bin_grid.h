// The bins of any histogram: even or listed, on one axis or several.
#pragma once

#include <cstdint>

#include "strew/kernels/common/even_bins.h"
#include "strew/kernels/types/elements.h"
#include "strew/kernels/types/rank.h"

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

  // For code that compares plain edges in f32 if the samples fit it, and otherwise in f64.
  [[nodiscard]] EvenBins even_for(DType samples) const {
    EvenBins bins = even;
    bins.plain = even.plain && even_in_f32 == fits_f32(samples);
    return bins;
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

// A guide table, which shortens the search among listed edges. The range is cut into even cells,
// and a sample's bin is its cell's first bin or one of the few after it.
struct EdgeGuide {
  const std::int32_t* first_bins = nullptr;
  std::int32_t cells = 0;
  int steps = 0;  // Of binary search, to cover the cell that has the most edges.
  double low = 0;
  double scale = 0;
};

// Samples and their bins. Each batch and column of the samples has a histogram of its own.
struct BinGrid {
  struct Axis {
    Elements samples;
    // Unless they are compared as u64, listed edges are adjacent, and are f32, f64 or i64. That
    // type holds each sample as it is compared.
    AxisBins bins;
    Compared type;
    EdgeGuide guide;  // The CPU makes it for itself.
  };

  Grid grid;
  bool flow;  // Each axis has two more bins, for the samples below and above.
  std::int64_t slots;
  int rank;
  Axis axes[kMaxRank];

  [[nodiscard]] bool is_batched() const { return grid.size() != grid.rows; }

  // The sample's place in the flattened counts, or `slots` if it has none.
  [[nodiscard]] STREW_INLINE std::int64_t slot(Place at) const {
    std::int64_t flat = at.batch * grid.width + at.column;
    for (int k = 0; k < rank; ++k) {
      const Axis& axis = axes[k];
      const auto sample = axis.samples.load<double>(at);
      std::int64_t bin = 0;
      switch (axis.type) {
        case Compared::f64: bin = axis.bins.bin(sample); break;
        case Compared::i64: bin = axis.bins.search(axis.samples.load<std::int64_t>(at)); break;
        case Compared::u64: bin = axis.bins.search(axis.samples.load<std::uint64_t>(at)); break;
      }
      const std::int64_t count = axis.bins.count;
      if (sample != sample || (!flow && (bin < 0 || bin >= count))) return slots;
      flat = flow ? flat * (count + 2) + bin + 1 : flat * count + bin;
    }
    return flat;
  }
};

}  // namespace strew::detail
