// Combines nearby updates to one cell in registers, so that sorted and hot indices need few
// atomics.
#pragma once

#include <cstdint>

#include "strew/kernels/common/reductions.h"
#include "strew/kernels/gpu/pack.h"
#include "strew/kernels/gpu/vendor.h"

namespace strew::detail::gpu {

template <class R>
class WarpMerge {
  using Cell = std::uint32_t;
  using Acc = typename R::Acc;

 public:
  __device__ WarpMerge(std::int64_t lanes_per_update, Cell no_cell)
      : stride_(lanes_per_update < vendor::kWarpLanes ? lanes_per_update : vendor::kWarpLanes),
        no_cell_(no_cell) {}

  // Calls add(cell, value) for what is left of each thread's updates.
  template <int Count, class Add>
  __device__ void operator()(const Cell (&cells)[Count], const Pack<Acc, 1> (&values)[Count],
                             Add add) const {
    // The first updates stand for the rest, so a random index pays for one shuffle and one vote.
    const bool repeats = vendor::shuffle_down(cells[0], stride_) == cells[0] && has_lane(stride_);
    const bool worth_merging =
        vendor::count_lanes(vendor::ballot(repeats)) >= vendor::kWarpLanes / 8;

    Cell left[Count];
    Acc sums[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      left[i] = cells[i];
      sums[i] = values[i].at[0];
    }
    if (worth_merging) {
#pragma unroll
      for (int i = Count - 1; i >= 0; --i) {
        if (i > 0 && left[i] == left[i - 1]) {
          sums[i - 1] = combine<R>(sums[i - 1], sums[i]);
          left[i] = no_cell_;
        }
        merge_lanes(left[i], sums[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (left[i] != no_cell_) add(left[i], sums[i]);
    }
  }

 private:
  __device__ static unsigned lane() { return threadIdx.x % vendor::kWarpLanes; }
  __device__ static bool has_lane(unsigned ahead) { return lane() + ahead < vendor::kWarpLanes; }

  // Updates pair up as in a tree reduction, but only where their cells are equal.
  __device__ void merge_lanes(Cell& cell, Acc& value) const {
    unsigned rank = lane() / stride_;  // Odd ranks give, even ones take; then the takers renumber.
#pragma unroll 1
    for (unsigned distance = stride_; distance < vendor::kWarpLanes; distance *= 2) {
      const bool equal = vendor::shuffle_down(cell, distance) == cell;
      const bool takes = equal && cell != no_cell_ && rank % 2 == 0 && has_lane(distance);
      const vendor::LaneMask takers = vendor::ballot(takes);
      if (takers == 0) break;
      const Acc other = vendor::shuffle_down(value, distance);
      if (takes) value = combine<R>(value, other);
      if ((takers << distance >> lane()) & 1) cell = no_cell_;
      if (rank % 2 == 0) rank /= 2;
    }
  }

  unsigned stride_;
  Cell no_cell_;
};

}  // namespace strew::detail::gpu
