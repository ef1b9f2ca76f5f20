// How a kernel reports a fault without making the host wait.
#pragma once

#include <cstdint>

#include "strew/kernels/common/fault.h"
#include "strew/kernels/common/slot_maps.h"
#include "strew/kernels/gpu/vendor.h"

namespace strew::detail::gpu {

// One for each device. Threads race for a flag in device memory, so that an index that is bad a
// million times crosses the bus once.
struct FaultRecord {
  struct Mailbox {
    Fault fault;
    unsigned full;
  };

  unsigned* claimed;  // In device memory.
  Mailbox* mailbox;   // In host memory.

  __device__ void post(const Fault& fault) const {
    if (*static_cast<volatile unsigned*>(claimed) != 0 || atomicExch(claimed, 1U) != 0) return;
    mailbox->fault = fault;
    __threadfence_system();
    *static_cast<volatile unsigned*>(&mailbox->full) = 1;
  }
};

// An index that reports what it cannot place.
struct CheckedIndex {
  IndexMap map;
  Slot slots;
  const char* op;
  FaultRecord faults;

  [[nodiscard]] __device__ bool holds(std::int64_t index) const {
    return static_cast<std::uint64_t>(index) < slots;
  }

  [[nodiscard]] __device__ Slot slot(std::int64_t index, std::int64_t position) const {
    if (__builtin_expect(holds(index), 1)) return static_cast<Slot>(index);
    const Slot slot = map.slot(index, slots);
    if (slot == slots && map.is_strict())
      faults.post({Fault::bad_index, op, position, index, slots});
    return slot;
  }
};

}  // namespace strew::detail::gpu
