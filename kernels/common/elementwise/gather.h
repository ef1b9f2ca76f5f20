// The kernel of gather.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/atomics/pack.h"
#include "strew/kernels/common/elementwise/index.h"

namespace strew::detail {

// Runs over the updates, and copies each one's slot, or zeros if it has none. Columns and strides
// count pieces of `size` bytes, whatever the dtype.
struct TakeRows : SlotLookup {
  Elements to;
  Elements from;
  std::size_t size;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    if (const std::int64_t row = slot(at, faults); is_slot(row, slots)) {
      move_element(to.address(at, size), from.address(at.in_row(row), size), size);
    } else {
      const Pack<std::uint64_t, 2> zeros = {};
      move_element(to.address(at, size), &zeros, size);
    }
  }
};

}  // namespace strew::detail
