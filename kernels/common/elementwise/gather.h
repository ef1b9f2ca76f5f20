// The kernel of gather.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/atomics/pack.h"
#include "strew/kernels/common/elementwise/index.h"

namespace strew::detail {

// Runs over the updates, and copies each one's slot, or zeros if it has none. Columns and strides
// count pieces of `size` bytes, whatever the dtype.
struct TakeRows {
  Elements to;
  Elements from;
  std::size_t size;
  // It is packed, but for a stride of zero along the batches or columns if it does not vary there.
  AxisIndex index;
  std::int64_t batches_each;  // This many consecutive batches use each batch of the index.
  Slot slots;

  [[nodiscard]] STREW_INLINE Place entry_for(Place at) const {
    return {group_of(at.batch, batches_each), at.row, at.column};
  }

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    const std::int64_t slot = index.slot(entry_for(at), index.entries.offset(at), slots, faults);
    if (static_cast<std::uint64_t>(slot) < slots) {
      move_element(to.address(at, size), from.address(at.in_row(slot), size), size);
    } else {
      const Pack<std::uint64_t, 2> zeros = {};
      move_element(to.address(at, size), &zeros, size);
    }
  }
};

}  // namespace strew::detail
