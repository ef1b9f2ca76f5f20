// Combines nearby updates to one cell in registers, so that sorted and hot indices need few
// atomics.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/atomics/warp.h"
#include "strew/kernels/common/reductions.h"
#include "strew/kernels/gpu/pack.h"

namespace strew::detail::gpu {

template <class R>
class WarpMerge {
  using Cell = std::uint32_t;
  using Acc = typename R::Acc;

 public:
  __device__ WarpMerge(std::int64_t lanes_per_update, Cell no_cell, int word_bits)
      : stride_(std::min<std::int64_t>(lanes_per_update, NativeWarp::width())),
        no_cell_(no_cell),
        word_bits_(word_bits) {}

  // Calls add(cell, value) for what is left of each thread's updates.
  template <int Count, class Add>
  __device__ void operator()(const Cell (&cells)[Count], const Pack<Acc, 1> (&values)[Count],
                             Add add) const {
    // The first updates stand for the rest, so a random index pays for one shuffle and one vote.
    const NativeWarp warp = NativeWarp::whole();
    const unsigned neighbour = NativeWarp::lane() + stride_;
    const Cell element = cells[0] >> word_bits_;
    const bool repeats =
        shuffle(warp, element, neighbour) == element && neighbour < NativeWarp::width();
    const bool worth_merging = 8U * NativeWarp::count(warp.ballot(repeats)) >= NativeWarp::width();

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
        merge_lanes(warp, left[i], sums[i]);
      }
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (left[i] != no_cell_) add(left[i], sums[i]);
    }
  }

 private:
  // Leaves one update for each cell that the warp holds.
  __device__ void merge_lanes(NativeWarp warp, Cell& cell, Acc& value) const {
    const bool live = cell != no_cell_;
    if (warp.ballot(live) == 0) return;
    const NativeWarp::Mask peers = peers_of(warp, cell);
    if (!reduce_peers(warp, live ? peers : 0, typename R::Combine{}, value)) cell = no_cell_;
  }

  unsigned stride_;
  Cell no_cell_;
  int word_bits_;
};

}  // namespace strew::detail::gpu
