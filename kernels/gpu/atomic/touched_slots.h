// Where slots far outnumber updates, a hash table gives each slot that is touched a small number.
// Scratch memory and the passes over it are then in proportion to the updates.
#pragma once

#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

struct TouchedSlots {
  std::uint32_t* entries = nullptr;
  std::uint32_t vacant = 0;  // The accumulators' identity, so that one fill clears both.

  [[nodiscard]] __device__ std::uint32_t entry_for(Slot slot) const { return ~slot ^ vacant; }
  [[nodiscard]] __device__ Slot slot_at(std::int64_t number) const {
    return ~(entries[number] ^ vacant);
  }

  // Checks the index, and enters its slots in a vacant table. Each update gets the number of its
  // slot's entry, or -1 if it goes nowhere.
  void number(Queue& queue, const Problem& problem, std::int32_t* numbers) const;
};

}  // namespace strew::detail::gpu
