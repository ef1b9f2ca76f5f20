// Carries are the partial results of segments that cross spans, where atomics on the output cannot
// combine them. Span s has two rows of them. The first belongs to the segment that enters it from
// an earlier span, and the second to the segment that begins in it and goes on past it. They are
// joined in a fixed order, so the result is reproducible.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/gpu/primitives/thread_layout.h"
#include "strew/kernels/gpu/segmented/tiles.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail::gpu {

template <class Carry>
Rows<Carry> take_carries(const Tiles& tiles, Arena& arena) {
  const std::int64_t batch_stride = 2 * tiles.spans * tiles.width;
  return {arena.take<Carry>(tiles.spans > 1 ? tiles.batches * batch_stride : 0), batch_stride,
          tiles.width};
}

// One thread would take too long over all the carries of a hot slot. So each group of this many
// spans that lies within one segment is first merged into the group's first carry.
inline constexpr int kGroupSpans = 32;

// Merges the entering carry of every `step`th span from `begin` to `end` into `total`.
template <class Join, class Carry>
__device__ void merge_spans(Carry& total, const Rows<Carry>& carries, Place at, std::int64_t begin,
                            std::int64_t end, int step) {
  constexpr int kInFlight = sizeof total <= 32 ? 8 : 1;
#pragma unroll kInFlight
  for (std::int64_t span = begin; span < end; span += step)
    Join::merge(total, carries.row(at.batch, 2 * span)[at.column]);
}

// Merges the carries of whole groups of spans. A float sum adds them in blocks, so that no partial
// sum has many terms. A wider carry is merged directly, since a second copy would cost registers.
template <class Join, class Carry>
__device__ void merge_whole_groups(Carry& total, const Rows<Carry>& carries, Place at,
                                   std::int64_t begin, std::int64_t end) {
  if constexpr (sizeof total > sizeof(double)) {
    merge_spans<Join>(total, carries, at, begin, end, kGroupSpans);
  } else {
    constexpr std::int64_t kBlockSpans = std::int64_t{kEvictionPeriod} * kGroupSpans;
    for (std::int64_t first = begin; first < end; first += kBlockSpans) {
      Carry block = carries.row(at.batch, 2 * first)[at.column];
      merge_spans<Join>(block, carries, at, first + kGroupSpans, std::min(first + kBlockSpans, end),
                        kGroupSpans);
      Join::merge(total, block);
    }
  }
}

// A Join says how carries are combined. It has a type Carry, and wants(place), merge(total, carry)
// and finish(place, total).
//
// A thread owns one column of one group of spans, and merges its carries if one segment covers the
// whole group. The threads of a block share nothing.
template <class Join>
__global__ void __launch_bounds__(kBlockThreads)
    merge_span_groups(LaunchPredicate predicate, const Tiles tiles,
                      Rows<typename Join::Carry> carries, const Join join, ThreadLayout layout) {
  const ThreadLayout::Place place = layout.place();
  if (!predicate.wait_and_test() || !place.active || tiles.are_unusable()) return;
  const std::int64_t first = place.row * kGroupSpans;
  const Slot slot = tiles.crossing(tiles.start(first));
  const Slot last = tiles.crossing(tiles.start(first + kGroupSpans - 1));
  const Place at{place.batch, slot, place.lane};
  if (slot == tiles.groups.dropped || slot != last || !join.wants(at)) return;

  typename Join::Carry& head = carries.row(at.batch, 2 * first)[at.column];
  typename Join::Carry total = head;
  merge_spans<Join>(total, carries, at, first + 1, first + kGroupSpans, 1);
  head = total;
}

// A thread owns one column of the segment that begins in one span and goes on past it, if there
// is one. It merges that segment's carries and writes the result. A block's threads share
// nothing.
template <class Join>
__global__ void __launch_bounds__(kBlockThreads)
    join_segments(LaunchPredicate predicate, const Tiles tiles, Rows<typename Join::Carry> carries,
                  const Join join, ThreadLayout layout, bool has_groups) {
  const ThreadLayout::Place place = layout.place();
  if (!predicate.wait_and_test() || !place.active || tiles.are_unusable()) return;
  const std::int64_t first = place.row;
  const Slot slot = tiles.crossing(tiles.start(first + 1));
  const Slot before = tiles.crossing(tiles.start(first));
  const Place at{place.batch, slot, place.lane};
  if (slot == tiles.groups.dropped || slot == before || !join.wants(at)) return;

  typename Join::Carry total = carries.row(at.batch, 2 * first + 1)[at.column];
  const std::int64_t end = tiles.last_span(slot, first + 1) + 1;
  // The segment covers some single spans, then whole groups, and then single spans again.
  const std::int64_t groups_begin =
      has_groups ? std::min(round_up<std::int64_t>(first + 1, kGroupSpans), end) : end;
  const std::int64_t groups_end = std::max(end / kGroupSpans * kGroupSpans, groups_begin);
  merge_spans<Join>(total, carries, at, first + 1, groups_begin, 1);
  merge_whole_groups<Join>(total, carries, at, groups_begin, groups_end);
  merge_spans<Join>(total, carries, at, groups_end, end, 1);
  join.finish(at, total);
}

template <class Join>
void join_carries(Queue& queue, const Tiles& tiles, const Rows<typename Join::Carry>& carries,
                  const Join& join) {
  // With fewer spans, the longest join is as quick as a launch.
  const bool has_groups = tiles.spans >= 4 * kGroupSpans;
  const ThreadLayout groups{tiles.width, has_groups ? tiles.spans / kGroupSpans : 0, tiles.batches};
  queue.launch(merge_span_groups<Join>, groups.threads(), {}, tiles, carries, join, groups);
  const ThreadLayout layout{tiles.width, tiles.spans - 1, tiles.batches};
  queue.launch(join_segments<Join>, layout.threads(), {}, tiles, carries, join, layout, has_groups);
}

}  // namespace strew::detail::gpu
