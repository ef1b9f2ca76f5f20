// The pieces of runs that cross spans, where they cannot meet in the output. Row 2s of the carries
// is the piece that enters span s, and row 2s + 1 is the one that begins in it and goes on. They
// are joined in order, so the result is the same on every run.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/elements.h"
#include "strew/kernels/gpu/thread_layout.h"
#include "strew/kernels/gpu/tiles.h"

namespace strew::detail::gpu {

template <class Carry>
Rows<Carry> take_carries(const Tiles& tiles, Arena& arena) {
  const std::int64_t batch_stride = 2 * tiles.spans * tiles.width;
  return {arena.take<Carry>(tiles.spans > 1 ? tiles.batches * batch_stride : 0), batch_stride,
          tiles.width};
}

// A Join has a type Carry, and wants(place), merge(total, carry) and finish(place, total).
template <class Join>
__global__ void __launch_bounds__(kBlockThreads)
    join_runs(Turn turn, const Tiles tiles, Rows<typename Join::Carry> carries, const Join join,
              ThreadLayout layout) {
  const ThreadLayout::Place place = layout.place();
  if (!turn.take() || !place.active || tiles.are_void()) return;
  const std::int64_t first = place.row;
  const Slot slot = tiles.crossing(tiles.start(first + 1));
  const Slot before = tiles.crossing(tiles.start(first));
  const Place at{place.batch, slot, place.lane};
  if (slot == tiles.groups.dropped || slot == before || !join.wants(at)) return;

  const auto carry = [&](std::int64_t row) -> const auto& {
    return carries.row(at.batch, row)[at.column];
  };
  typename Join::Carry total = carry(2 * first + 1);
  Join::merge(total, carry(2 * first + 2));
  const std::int64_t last = tiles.last_span(slot, first + 1);
  constexpr int kInFlight = sizeof total <= 32 ? 8 : 1;
#pragma unroll kInFlight
  for (std::int64_t span = first + 2; span <= last; ++span) Join::merge(total, carry(2 * span));
  join.finish(at, total);
}

template <class Join>
void join_carries(Queue& queue, const Tiles& tiles, const Rows<typename Join::Carry>& carries,
                  const Join& join) {
  const ThreadLayout layout{tiles.width, tiles.spans - 1, tiles.batches};
  queue.launch(join_runs<Join>, layout.threads(), {}, tiles, carries, join, layout);
}

}  // namespace strew::detail::gpu
