// Leaf loops that turn a block of indices or samples into slots.
#pragma once

#include <array>
#include <cstdint>

#include "strew/kernels/common/bin_grid.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/tasks.h"

namespace strew::detail::cpu {

// Slots are resolved this many at a time, so that they are still in L1 when they are used.
inline constexpr std::int64_t kBlock = 2048;

// The padding is there because a vector store may go past the last entry.
using Block = std::array<std::uint32_t, kBlock + 16>;

// Writes the slots of the updates in `block`. Returns false if some index has no slot. It
// prefetches the index `ahead` bytes after each entry.
bool resolve_slots(const Problem& problem, Range block, Slot* slots,
                   std::int64_t ahead = kStreamAhead);

// The same for an index or coordinates alone, whatever their policy. They return false, and leave
// any numbers in `slots`, if some entry is out of range.
bool narrow_to_slots(const IndexMap& map, Slot size, Range block, Slot* slots);
bool flatten_to_slots(const IndexByCoordinates& map, Range block, Slot* slots);

// A copy of some bins, with guide tables for their listed edges. The edges have been checked.
class GuidedGrid {
 public:
  explicit GuidedGrid(const BinGrid& bins);
  GuidedGrid(const GuidedGrid&) = delete;
  GuidedGrid& operator=(const GuidedGrid&) = delete;

  [[nodiscard]] const BinGrid& bins() const { return bins_; }

 private:
  BinGrid bins_;
  std::array<std::int32_t, 4096> first_bins_;  // The axes share it, and it stays in L1.
};

// Writes the slots of some samples. The bins are those of a GuidedGrid.
void locate_samples(const BinGrid& bins, Range numbers, Slot* slots);

// Where the index or the samples go on after `block`.
const void* entries_after(const Problem& problem, Range block);

// Keeps the slots that lie in `owned`, renumbered from its start, and lists where in the block each
// was. Returns how many there are.
std::int64_t select_slots(Range owned, std::int64_t count, Slot* slots, std::uint32_t* positions);

}  // namespace strew::detail::cpu
