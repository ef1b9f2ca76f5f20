// Which histograms a GPU can bin inside the reduction.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/bin_grid.h"
#include "strew/kernels/common/problem.h"

namespace strew::detail::gpu {

inline constexpr int kMostGridAxes = 4;

// A guide table lists bins in 16 bits.
inline constexpr std::int64_t kMostListedBins = UINT16_MAX;

// Whether an axis's samples are loaded and compared as f32. If not, they are as f64.
inline bool compares_in_f32(const BinGrid::Axis& axis) {
  return axis.bins.is_even ? axis.bins.even_in_f32 : axis.bins.edges.dtype == DType::f32;
}

// The rest are batches whose samples have gaps, edges that are integers or lie a few floats apart,
// and sums that are not in f64. For those, a first step writes down each sample's bin.
inline bool can_bin_in_reduction(const Problem& problem) {
  constexpr std::int64_t kMostWeights = 4;
  const BinGrid& bins = *problem.get<GridMap>().bins;
  const auto is_usual = [&](const BinGrid::Axis& axis) {
    if (bins.is_batched() && (!axis.samples.is_packed(bins.grid) || problem.updates > INT32_MAX))
      return false;
    if (compares_in_f32(axis) && !fits_f32(axis.samples.dtype)) return false;
    return axis.bins.is_even ? axis.bins.even.can_scale()
                             : axis.type == Compared::f64 && axis.bins.count <= kMostListedBins;
  };
  const bool sums_in_f64 = problem.is<IntoDoubles>() || problem.dtype == DType::f64;
  return (problem.is<Ones>() || sums_in_f64) && problem.width <= kMostWeights &&
         bins.rank <= kMostGridAxes && std::all_of(bins.axes, bins.axes + bins.rank, is_usual);
}

}  // namespace strew::detail::gpu
