// Sizes the kernels in owned/, in which each block owns some slots for a panel of columns.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/tuning/limits.h"
#include "strew/kernels/gpu/tuning/properties.h"

namespace strew::detail::gpu {

// A listed segment that is longer than this is shared by all the teams of its block.
inline constexpr unsigned kLongSegment = 64;

// The most bytes in which a thread can hand its partial result to another.
inline constexpr std::size_t kMostPartialBytes = 144;

struct OwnersPlan {
  unsigned lanes;        // Threads across a whole row.
  unsigned panel_lanes;  // Threads in a team, which reduces one slot at a time.
  unsigned panels;
  unsigned shares;  // Of the slots. For an index, it is a power of two.
  unsigned slots_each;

  [[nodiscard]] STREW_INLINE unsigned teams() const { return kBlockThreads / panel_lanes; }
  [[nodiscard]] std::int64_t blocks(std::int64_t batches) const {
    return batches * shares * panels;
  }
};

// A block owns one of `shares` shares, for one panel of columns of one batch. A thread keeps to one
// piece of the row.
struct OwnerPlace {
  STREW_INLINE OwnerPlace(const OwnersPlan& plan, unsigned shares, unsigned block, unsigned thread)
      : share(block / plan.panels % shares),
        batch(block / plan.panels / shares),
        team(thread / plan.panel_lanes),
        lane(block % plan.panels * plan.panel_lanes + thread % plan.panel_lanes),
        is_active(team < plan.teams() && lane < plan.lanes) {}

  unsigned share;
  unsigned batch;
  unsigned team;
  unsigned lane;  // Among all those across the row.
  bool is_active;
};

// How bags from offsets are shared out. owned/offsets.h says what a chunk is.
struct ChunksPlan {
  std::uint32_t most_alone;  // The longest bag that one team takes by itself.
  std::uint32_t size;        // In updates.
  std::uint32_t count;
  unsigned blocks;  // For each panel and batch. None has more chunks than threads.
};

// For a problem that has an epilogue. It depends only on the sizes.
bool suits_owners(const Properties& device, const Problem& problem);

// For threads that each take `piece_elements` adjacent elements of a row.
OwnersPlan plan_owners(const Properties& device, const Problem& problem, int piece_elements);

ChunksPlan plan_chunks(const Properties& device, const Problem& problem, const OwnersPlan& owners);

// The shared memory in which a block lists the updates of its slots.
std::size_t listing_bytes(std::int64_t updates, std::int64_t slots_each);

}  // namespace strew::detail::gpu
