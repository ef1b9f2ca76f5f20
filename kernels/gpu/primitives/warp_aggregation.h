// Warp aggregation: the lanes of a warp that update one cell, its peers, combine their values in
// registers and send one atomic. Sorted and hot indices then need few atomics.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/atomics/pack.h"
#include "strew/atomics/warp.h"
#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/common/reductions.h"

namespace strew::detail::gpu {

// The whole warp calls it. The lowest of each set of peers gets their combined values, and returns
// true: it sends the atomic. A lane that is not `live` has no update.
template <class R, class Values>
__device__ bool aggregate(NativeWarp::Mask peers, bool live, Values& values) {
  return reduce_peers(NativeWarp::whole(), live ? peers : 0, typename R::Combine{}, values) && live;
}

// The peers of this lane, where each update has `lanes` neighbouring lanes, so that only lanes in
// the same column can be peers. The hardware's match takes a step for each distinct cell, which is
// slower than this when few cells repeat.
__device__ inline NativeWarp::Mask peers_in_column(std::uint32_t cell, unsigned lanes) {
  constexpr unsigned kInFlight = 8;
  const unsigned column = NativeWarp::lane() % lanes;
  NativeWarp::Mask peers = 0;
#pragma unroll 1
  for (unsigned first = 0; first < NativeWarp::width(); first += kInFlight * lanes) {
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      const unsigned other = (first + i * lanes + column) % NativeWarp::width();
      peers |= NativeWarp::Mask{NativeWarp::whole().shuffle(cell, other) == cell} << other;
    }
  }
  return peers;
}

// Aggregates for a thread that takes many updates, and only while the index is seen to repeat. It
// first combines a thread's own updates, and holds one cell's total in a register between calls.
template <class R>
class WarpAggregator {
  using Cell = std::uint32_t;
  using Acc = typename R::Acc;

 public:
  // It aggregates when at least one lane in `one_in` has the same cell as the next update.
  __device__ WarpAggregator(unsigned one_in, std::int64_t lanes_per_update, Cell no_cell,
                            int word_bits)
      : one_in_(one_in),
        stride_(std::min<std::int64_t>(lanes_per_update, NativeWarp::width())),
        no_cell_(no_cell),
        word_bits_(word_bits),
        held_cell_(no_cell) {}

  // Calls add(cells, values) with each thread's updates. Those that were merged into another have
  // `no_cell`.
  template <int Count, class Add>
  __device__ void operator()(const Cell (&cells)[Count], const Pack<Acc, 1> (&values)[Count],
                             Add add) {
    // The first updates stand for the rest, so a random index pays for one shuffle and one vote.
    const NativeWarp warp = NativeWarp::whole();
    const Cell element = cells[0] >> word_bits_;
    const unsigned neighbour = NativeWarp::lane() + stride_;
    const Cell shuffled = shuffle(warp, element, neighbour);
    const Cell next = neighbour < NativeWarp::width() ? shuffled : cells[Count - 1] >> word_bits_;
    const bool repeats = next == element && cells[0] != no_cell_;

    Cell left[Count];
    Acc sums[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      left[i] = cells[i];
      sums[i] = values[i].at[0];
    }
    if (one_in_ * NativeWarp::count(warp.ballot(repeats)) >= NativeWarp::width()) {
      if (!merge_in_thread(warp, left, sums)) return;
#pragma unroll
      for (int i = 0; i < Count; ++i) merge_lanes(warp, left[i], sums[i]);
    }
    add(left, sums);
  }

  // Calls add() for the total that is still held.
  template <class Add>
  __device__ void flush(Add add) const {
    Cell left[] = {held_cell_};
    Acc sums[] = {held_};
    merge_lanes(NativeWarp::whole(), left[0], sums[0]);
    add(left, sums);
  }

 private:
  // The first update is held back for the next call, and what was held takes its place. Returns
  // whether the warp has any left.
  template <int Count>
  __device__ bool merge_in_thread(NativeWarp warp, Cell (&cells)[Count], Acc (&sums)[Count]) {
    bool any = false;
#pragma unroll
    for (int i = Count - 1; i > 0; --i) {
      if (cells[i] == cells[i - 1]) {
        sums[i - 1] = combine<R>(sums[i - 1], sums[i]);
        cells[i] = no_cell_;
      }
      any |= cells[i] != no_cell_;
    }
    const Cell cell = cells[0];
    const Acc sum = sums[0];
    // An f32 sum is passed on now and then, so that it never has many terms.
    const bool is_due = is_f32_sum<R> && ++rounds_ % kEvictionPeriod == 0;
    const bool joins = cell == held_cell_ && !is_due;
    cells[0] = joins ? no_cell_ : held_cell_;
    sums[0] = held_;
    held_ = joins ? combine<R>(held_, sum) : sum;
    held_cell_ = cell;
    return warp.ballot(any || cells[0] != no_cell_) != 0;
  }

  // Leaves one update for each cell that the warp holds.
  __device__ void merge_lanes(NativeWarp warp, Cell& cell, Acc& value) const {
    const bool live = cell != no_cell_;
    if (warp.ballot(live) == 0) return;
    if (!aggregate<R>(peers_of(warp, cell), live, value)) cell = no_cell_;
  }

  unsigned one_in_;
  unsigned stride_;
  Cell no_cell_;
  int word_bits_;
  Cell held_cell_;
  Acc held_ = R::kIdentity;
  unsigned rounds_ = 0;
};

}  // namespace strew::detail::gpu
