// A slot map says where each update goes.
#pragma once

#include <array>
#include <cstdint>
#include <variant>

#include "strew/atomics/annotations.h"
#include "strew/kernels/common/even_bins.h"
#include "strew/kernels/types/dtype.h"
#include "strew/kernels/types/policies.h"
#include "strew/kernels/types/rank.h"

namespace strew::detail {

// With n slots, an update that goes nowhere has slot n: it sorts last, and indexes a spare row.
using Slot = std::uint32_t;
inline constexpr std::int64_t kMaxSlots = (std::int64_t{1} << 32) - 2;

STREW_INLINE bool is_slot(std::int64_t entry, Slot slots) {
  return static_cast<std::uint64_t>(entry) < slots;
}

// How many low bits tell apart the slots, and the slot of dropped updates.
inline int slot_bits(Slot slots) { return 32 - __builtin_clz(slots | 1); }

// One index for each row of values. Its width and bounds policy are run-time choices, because they
// cost a uniform branch and would multiply the number of kernels by eight.
struct IndexMap {
  const void* data;
  bool is_64_bit;
  Bounds bounds;

  [[nodiscard]] STREW_INLINE std::int64_t at(std::int64_t position) const {
    return is_64_bit ? static_cast<const std::int64_t*>(data)[position]
                     : static_cast<const std::int32_t*>(data)[position];
  }

  // Moves an index as the policy says. The result may still be outside [0, slots).
  [[nodiscard]] STREW_INLINE std::int64_t adjust(std::int64_t index, Slot slots) const {
    if (bounds == Bounds::wrap) return index < 0 ? index + slots : index;
    if (bounds != Bounds::clip) return index;
    return index < 0 ? 0 : (index < slots ? index : std::int64_t{slots} - 1);
  }

  [[nodiscard]] STREW_INLINE Slot slot(std::int64_t index, Slot slots) const {
    if (is_slot(index, slots)) return static_cast<Slot>(index);
    const auto adjusted = static_cast<std::uint64_t>(adjust(index, slots));
    return adjusted < slots ? static_cast<Slot>(adjusted) : slots;
  }

  // Whether the index is lower here than just before. If it never is, equal slots are adjacent.
  [[nodiscard]] STREW_INLINE bool descends_at(std::int64_t position, Slot slots) const {
    return position > 0 && adjust(at(position), slots) < adjust(at(position - 1), slots);
  }

  // Whether an update that goes nowhere is an error.
  [[nodiscard]] STREW_INLINE bool is_strict() const { return bounds != Bounds::drop; }
};

// One index for each element of the values, packed in their shape: slot(b, e, f).
struct IndexByElement : IndexMap {
  // The entries are u8, as the bins of gradient boosting are. IndexMap::at() cannot read those.
  bool is_bytes = false;
};

// One index for each row of values, as in IndexMap, but each group of consecutive batches has its
// own: slot(b / batches_each, e). Point pooling has one for each cloud, which its channels share.
struct IndexByBatch : IndexMap {
  std::int64_t batches_each;
  // Errors number the entries as if each group's were repeated this often, as in a broadcast index.
  std::int64_t repeats;

  [[nodiscard]] STREW_INLINE std::int64_t position_of(std::int64_t entry,
                                                      std::int64_t updates) const {
    return entry + (repeats - 1) * (entry / updates * updates);
  }
};

// Each update has a packed row of coordinates, one on each of the output's first axes.
struct IndexByCoordinates : IndexMap {
  int axes;
  Slot sizes[kMaxRank];

  // Gives `slots` for an update that goes nowhere. It first calls report(position, entry, size) for
  // each coordinate that has no place.
  template <class Report>
  [[nodiscard]] STREW_INLINE Slot flattened(std::int64_t update, Slot slots, Report report) const {
    Slot flat = 0;
    bool is_placed = true;
    for (int axis = 0; axis < axes; ++axis) {
      const std::int64_t position = update * axes + axis;
      const Slot along = slot(at(position), sizes[axis]);
      if (along == sizes[axis]) report(position, at(position), sizes[axis]);
      is_placed &= along != sizes[axis];
      flat = flat * sizes[axis] + along;
    }
    return is_placed ? flat : slots;
  }
};

// Each slot takes a bag of consecutive updates, so there is no index to read or to sort. The
// problem must have an epilogue.
struct Bags {
  std::int64_t fan_in;    // The size of every bag, unless there are offsets.
  IndexMap offsets = {};  // One more than there are slots. They have not been checked.
  bool has_offsets = false;

  [[nodiscard]] std::int64_t start(std::int64_t slot) const {
    return has_offsets ? offsets.at(slot) : slot * fan_in;
  }
};

// The branch saves a GPU a long division in the usual case.
STREW_INLINE std::int64_t group_of(std::int64_t batch, std::int64_t batches_each) {
  return batches_each == 1 ? batch : batch / batches_each;
}

// The bin of each sample.
struct BinMap {
  const void* samples;
  DType dtype;
  EvenBins bins;
};

// One-byte samples of any dtype. Kernels count the 256 patterns and look up only the totals.
struct ByteMap {
  static constexpr int kPatterns = 256;
  const std::uint8_t* samples;
  std::array<Slot, kPatterns> slot_of;
};

struct BinGrid;

// The bin of each sample, for any bins. They are in the host's memory, and last as long as the op.
struct GridMap {
  const BinGrid* bins;
};

using SlotMap = std::variant<IndexMap, IndexByElement, IndexByBatch, IndexByCoordinates, Bags,
                             BinMap, ByteMap, GridMap>;

}  // namespace strew::detail
