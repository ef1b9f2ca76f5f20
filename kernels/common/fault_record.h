// How a kernel reports a fault without making the host wait.
#pragma once

#include <cstdint>

#include "strew/atomics/access.h"
#include "strew/kernels/common/fault.h"
#include "strew/kernels/common/slot_maps.h"

namespace strew::detail {

// Kernels on a device share one. Threads race for a flag in device memory, so that an index that is
// bad a million times crosses the bus once.
struct FaultRecord {
  struct Mailbox {
    Fault fault;
    unsigned full;
    unsigned traps;  // The host sets it to make a fault in a graph end all work on the device.
  };

  unsigned* claimed;  // In device memory.
  Mailbox* mailbox;   // In host memory.

  STREW_INLINE void post(const Fault& fault) const {
    if (atomic_load(claimed) != 0 || atomic_exchange(claimed, 1) != 0) return;
    mailbox->fault = fault;
    atomic_store<MemoryOrder::release, MemoryScope::system>(&mailbox->full, 1);
  }

  // On the host, from any thread.
  [[nodiscard]] bool is_full() const {
    return atomic_load<MemoryOrder::acquire>(&mailbox->full) != 0;
  }

  // On the host, one thread at a time. After a fault, clearing `claimed` makes room for the next.
  [[nodiscard]] Fault take() const {
    if (!is_full()) return {};
    const Fault posted = mailbox->fault;
    atomic_store<MemoryOrder::release>(&mailbox->full, 0);
    return posted;
  }
};

// An index that reports what it cannot place.
struct CheckedIndex {
  IndexMap map;
  Slot slots;
  const char* op;
  FaultRecord faults;

  [[nodiscard]] STREW_INLINE bool holds(std::int64_t index) const { return is_slot(index, slots); }

  [[nodiscard]] STREW_INLINE Slot slot(std::int64_t index, std::int64_t position) const {
    if (__builtin_expect(holds(index), 1)) return static_cast<Slot>(index);
    const Slot slot = map.slot(index, slots);
    if (slot == slots && map.is_strict())
      faults.post({Fault::bad_index, op, position, index, slots});
    return slot;
  }
};

}  // namespace strew::detail
