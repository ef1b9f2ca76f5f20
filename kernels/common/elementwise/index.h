// Elementwise kernels that turn each form of index into a resolved one: a 1-D index whose entries
// are slots, or are out of range if the update is dropped.
#pragma once

#include <cstdint>

#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/slot_maps.h"
#include "strew/kernels/types/elements.h"
#include "strew/kernels/types/rank.h"

namespace strew::detail {

struct ResolvedIndex {
  void* data;
  std::int64_t slots;

  [[nodiscard]] STREW_INLINE bool is_64_bit() const { return slots > INT32_MAX; }
  [[nodiscard]] STREW_INLINE IndexMap map() const { return {data, is_64_bit(), Bounds::drop}; }

  STREW_INLINE void set(std::int64_t position, std::int64_t slot) const {
    if (is_64_bit()) {
      static_cast<std::int64_t*>(data)[position] = slot;
    } else {
      static_cast<std::int32_t*>(data)[position] = static_cast<std::int32_t>(slot);
    }
  }
};

// The user's index along one axis, with what an error needs to name it.
struct AxisIndex {
  const char* op;
  const char* name;
  Elements entries;
  Bounds bounds;

  // For an index with one entry for each row.
  static AxisIndex of(const char* op, const char* name, const IndexMap& map) {
    const DType dtype = map.is_64_bit ? DType::i64 : DType::i32;
    return {op, name, {const_cast<void*>(map.data), dtype, 0, 1, 0}, map.bounds};
  }

  // Returns -1 or `size` for an entry that goes nowhere, so that a sorted index stays sorted.
  [[nodiscard]] STREW_INLINE std::int64_t slot(Place at, std::int64_t position, Slot size,
                                               const FaultRecord& faults) const {
    const IndexMap map{entries.data, entries.dtype == DType::i64, bounds};
    const std::int64_t index =
        entries.dtype == DType::u8 ? entries.get<std::uint8_t>(at) : map.at(entries.offset(at));
    const Slot slot = map.slot(index, size);
    if (slot != size) return slot;
    if (map.is_strict()) faults.post({Fault::bad_index, op, position, index, size, name});
    return index < 0 ? -1 : std::int64_t{size};
  }
};

// Finds the slot of each element of the updates, by an index in any form that reductions read.
struct SlotLookup {
  // It is packed, but for a stride of zero along the batches or columns if it does not vary there.
  AxisIndex index;
  std::int64_t batches_each;  // This many consecutive batches use each batch of the index.
  Slot slots;

  [[nodiscard]] STREW_INLINE Place entry_for(Place at) const {
    return {group_of(at.batch, batches_each), at.row, at.column};
  }

  // It is out of range for an update that goes nowhere.
  [[nodiscard]] STREW_INLINE std::int64_t slot(Place at, const FaultRecord& faults) const {
    return index.slot(entry_for(at), index.entries.offset(at), slots, faults);
  }
};

// Runs over the index. With more than one batch or column, each has slots of its own.
struct ResolveIndex {
  AxisIndex index;
  Grid grid;
  Slot size;
  ResolvedIndex resolved;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    write(at, index.slot(at, grid.number(at), size, faults));
  }

  STREW_INLINE void write(Place at, std::int64_t slot) const {
    const std::int64_t flat = (at.batch * size + slot) * grid.width + at.column;
    resolved.set(grid.number(at), slot < 0 ? -1 : (slot == size ? resolved.slots : flat));
  }
};

// Runs over the updates, and flattens each one's row of coordinates into a slot.
struct ResolveCoordinates {
  AxisIndex index;
  int axes;
  Slot sizes[kMaxRank];
  ResolvedIndex resolved;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    std::int64_t flat = 0;
    bool placed = true;
    for (int axis = 0; axis < axes; ++axis) {
      const std::int64_t slot =
          index.slot({0, at.row, axis}, at.row * axes + axis, sizes[axis], faults);
      placed &= slot >= 0 && slot < sizes[axis];
      flat = placed ? flat * sizes[axis] + slot : resolved.slots;
    }
    resolved.set(at.row, flat);
  }
};

// Runs over the offsets or the updates, whichever are more. It checks the offsets, and finds each
// update's slot by binary search.
struct ResolveOffsets {
  const char* op;
  Elements offsets;
  std::int64_t updates;
  ResolvedIndex resolved;

  STREW_INLINE void check(std::int64_t row, const FaultRecord& faults) const {
    const auto offset = offsets.load<std::int64_t>({0, row, 0});
    const auto least = row == 0 ? 0 : offsets.load<std::int64_t>({0, row - 1, 0});
    if (offset < least || offset > updates)
      faults.post({Fault::bad_offset, op, row, offset, updates});
  }

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    if (at.row <= resolved.slots) check(at.row, faults);
    if (at.row < updates) {
      resolved.set(at.row, count_not_above(offsets, resolved.slots + 1, at.row) - 1);
    }
  }
};

// Runs over the updates, of which each slot takes `fan_in` in turn.
struct ResolveFanIn {
  std::int64_t fan_in;
  ResolvedIndex resolved;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    resolved.set(at.row, at.row / fan_in);
  }
};

// Runs once, and checks that a plan's storage begins with the expected header.
struct CheckPlan {
  const char* op;
  const std::uint64_t* header;
  std::uint64_t expected[2];
  unsigned* unusable;

  STREW_INLINE void operator()(Place /*at*/, const FaultRecord& faults) const {
    *unusable = header[0] != expected[0] || header[1] != expected[1];
    if (*unusable != 0) faults.post({Fault::bad_plan, op});
  }
};

}  // namespace strew::detail
