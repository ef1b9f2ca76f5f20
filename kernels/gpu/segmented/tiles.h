// How the segmented strategy divides updates that are in slot order among threads. A thread owns a
// tile of consecutive updates, for its piece of the row. All tiles have one size, so a hot slot is
// spread over many threads. Consecutive tiles make a span, whose threads are in one block. A wide
// row is cut into panels of columns, so that a block still holds several tiles.
#pragma once

#include <algorithm>
#include <cstdint>
#include <variant>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/queue.h"
#include "strew/kernels/gpu/sort/groups.h"

namespace strew::detail::gpu {

struct Tiles {
  Groups groups;
  std::int64_t width;
  std::int64_t lanes;  // Threads across a whole row.
  std::int64_t panels;
  std::int64_t spans;
  std::int64_t batches;
  std::uint32_t size;
  unsigned panel_lanes;
  unsigned per_span;
  unsigned spans_per_block;
  bool panel_by_panel;  // If not, all the panels of a span are walked together.
  bool looks_ahead;     // The next step's rows are prefetched during this one's arithmetic.

  struct Place {
    std::int64_t batch;
    std::int64_t span;
    std::int64_t lane;
    unsigned rank;  // Of the tile in its span.
    bool active;
  };

  [[nodiscard]] std::int64_t blocks() const {
    return ceil_div<std::int64_t>(batches * spans * panels, spans_per_block);
  }

  // Whether an index that was said to be sorted is not, or the plan's storage is invalid.
  [[nodiscard]] __device__ bool are_unusable() const {
    return groups.unusable != nullptr && *groups.unusable != 0;
  }

  [[nodiscard]] __device__ Place place(unsigned thread) const {
    const unsigned tile = thread / panel_lanes;
    const unsigned in_block = tile / per_span;
    const std::int64_t number = std::int64_t{blockIdx.x} * spans_per_block + in_block;
    const std::int64_t batch = batches == 1 ? number >= spans * panels : number / (spans * panels);
    const std::int64_t rest = number - batch * spans * panels;
    const std::int64_t minor_count = panel_by_panel ? spans : panels;
    const std::int64_t major = rest / minor_count;
    const std::int64_t minor = rest - major * minor_count;
    Place at{batch, panel_by_panel ? minor : major,
             (panel_by_panel ? major : minor) * panel_lanes + (thread - tile * panel_lanes),
             tile - in_block * per_span, false};
    at.active = in_block < spans_per_block && batch < batches && at.lane < lanes &&
                start(at.span, at.rank) < groups.count;
    return at;
  }

  [[nodiscard]] __device__ std::int64_t start(std::int64_t span, unsigned rank = 0) const {
    return (span * per_span + rank) * size;
  }

  // The slot of the segment that has both this update and the one before, or `dropped` if none has.
  [[nodiscard]] __device__ Slot crossing(std::int64_t update) const {
    if (update == 0 || update >= groups.count) return groups.dropped;
    const Slot slot = groups.slots[update];
    return groups.slots[update - 1] == slot ? slot : groups.dropped;
  }

  // The last span of a segment that reaches `span`. Most are short, so this is a galloping search.
  [[nodiscard]] __device__ std::int64_t last_span(Slot slot, std::int64_t span) const {
    const auto reaches = [&](std::int64_t other) {
      return other < spans && groups.slots[start(other)] == slot;
    };
    std::int64_t jump = 1;
    for (; reaches(span + jump); jump *= 2) span += jump;
    while ((jump /= 2) > 0) {
      if (reaches(span + jump)) span += jump;
    }
    return span;
  }
};

// About `threads` threads in blocks of `block_threads`, each with a piece of `elements` elements.
struct TileRequest {
  std::int64_t threads;
  int elements;
  int block_threads;
  std::int64_t least_size;
  std::int64_t most_size = kMaxGrouped;
};

// The caller must set the result's `groups`.
Tiles cut_tiles(const Properties& device, const Problem& problem, const TileRequest& request);

}  // namespace strew::detail::gpu
