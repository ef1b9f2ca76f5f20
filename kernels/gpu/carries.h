// The pieces of runs that cross spans, where they cannot meet in the output. Row 2s of the carries
// is the piece that enters span s, and row 2s + 1 is the one that begins in it and goes on. They
// are joined in order, so the result is the same on every run.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/elements.h"
#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/gpu/thread_layout.h"
#include "strew/kernels/gpu/tiles.h"

namespace strew::detail::gpu {

template <class Carry>
Rows<Carry> take_carries(const Tiles& tiles, Arena& arena) {
  const std::int64_t batch_stride = 2 * tiles.spans * tiles.width;
  return {arena.take<Carry>(tiles.spans > 1 ? tiles.batches * batch_stride : 0), batch_stride,
          tiles.width};
}

// One thread would take long over all the carries of a hot slot. So each leap of this many spans
// that lies within one run is first merged into its first carry.
inline constexpr int kLeapSpans = 32;

// Merges what enters every `step`th span from `begin` to `end`.
template <class Join, class Carry>
__device__ void merge_spans(Carry& total, const Rows<Carry>& carries, Place at, std::int64_t begin,
                            std::int64_t end, int step) {
  constexpr int kInFlight = sizeof total <= 32 ? 8 : 1;
#pragma unroll kInFlight
  for (std::int64_t span = begin; span < end; span += step)
    Join::merge(total, carries.row(at.batch, 2 * span)[at.column]);
}

// The same for whole leaps. A float sum takes them in blocks, so that no partial sum has many
// terms. Any wider carry is part of an exact sum, and would be dear to hold twice.
template <class Join, class Carry>
__device__ void merge_whole_leaps(Carry& total, const Rows<Carry>& carries, Place at,
                                  std::int64_t begin, std::int64_t end) {
  if constexpr (sizeof total > sizeof(double)) {
    merge_spans<Join>(total, carries, at, begin, end, kLeapSpans);
  } else {
    constexpr std::int64_t kBlockSpans = std::int64_t{kEvictionPeriod} * kLeapSpans;
    for (std::int64_t first = begin; first < end; first += kBlockSpans) {
      Carry block = carries.row(at.batch, 2 * first)[at.column];
      merge_spans<Join>(block, carries, at, first + kLeapSpans, std::min(first + kBlockSpans, end),
                        kLeapSpans);
      Join::merge(total, block);
    }
  }
}

// A Join has a type Carry, and wants(place), merge(total, carry) and finish(place, total).
template <class Join>
__global__ void __launch_bounds__(kBlockThreads)
    merge_leaps(Turn turn, const Tiles tiles, Rows<typename Join::Carry> carries, const Join join,
                ThreadLayout layout) {
  const ThreadLayout::Place place = layout.place();
  if (!turn.take() || !place.active || tiles.are_void()) return;
  const std::int64_t first = place.row * kLeapSpans;
  const Slot slot = tiles.crossing(tiles.start(first));
  const Slot last = tiles.crossing(tiles.start(first + kLeapSpans - 1));
  const Place at{place.batch, slot, place.lane};
  if (slot == tiles.groups.dropped || slot != last || !join.wants(at)) return;

  typename Join::Carry& head = carries.row(at.batch, 2 * first)[at.column];
  typename Join::Carry total = head;
  merge_spans<Join>(total, carries, at, first + 1, first + kLeapSpans, 1);
  head = total;
}

template <class Join>
__global__ void __launch_bounds__(kBlockThreads)
    join_runs(Turn turn, const Tiles tiles, Rows<typename Join::Carry> carries, const Join join,
              ThreadLayout layout, bool has_leaps) {
  const ThreadLayout::Place place = layout.place();
  if (!turn.take() || !place.active || tiles.are_void()) return;
  const std::int64_t first = place.row;
  const Slot slot = tiles.crossing(tiles.start(first + 1));
  const Slot before = tiles.crossing(tiles.start(first));
  const Place at{place.batch, slot, place.lane};
  if (slot == tiles.groups.dropped || slot == before || !join.wants(at)) return;

  typename Join::Carry total = carries.row(at.batch, 2 * first + 1)[at.column];
  const std::int64_t end = tiles.last_span(slot, first + 1) + 1;
  // Single spans, then whole leaps, then single spans again.
  const std::int64_t leaps_begin =
      has_leaps ? std::min(round_up<std::int64_t>(first + 1, kLeapSpans), end) : end;
  const std::int64_t leaps_end = std::max(end / kLeapSpans * kLeapSpans, leaps_begin);
  merge_spans<Join>(total, carries, at, first + 1, leaps_begin, 1);
  merge_whole_leaps<Join>(total, carries, at, leaps_begin, leaps_end);
  merge_spans<Join>(total, carries, at, leaps_end, end, 1);
  join.finish(at, total);
}

template <class Join>
void join_carries(Queue& queue, const Tiles& tiles, const Rows<typename Join::Carry>& carries,
                  const Join& join) {
  // With fewer spans, the longest join is as quick as a launch.
  const bool has_leaps = tiles.spans >= 4 * kLeapSpans;
  const ThreadLayout leaps{tiles.width, has_leaps ? tiles.spans / kLeapSpans : 0, tiles.batches};
  queue.launch(merge_leaps<Join>, leaps.threads(), {}, tiles, carries, join, leaps);
  const ThreadLayout runs{tiles.width, tiles.spans - 1, tiles.batches};
  queue.launch(join_runs<Join>, runs.threads(), {}, tiles, carries, join, runs, has_leaps);
}

}  // namespace strew::detail::gpu
