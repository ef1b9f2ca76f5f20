// Where slots far outnumber updates, a hash table gives each slot that is touched a small number.
// Scratch memory and the passes over it are then in proportion to the updates.
#pragma once

#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/queue.h"

namespace strew::detail::gpu {

struct TouchedSlots {
  std::uint32_t* entries = nullptr;
  std::uint32_t vacant = 0;  // Any pattern, so that one fill can clear this and its neighbour.

  // An update's claim takes as long as clearing and rounding several elements, or many beyond L2.
  static bool suit(const vendor::Properties& device, const Problem& problem) {
    const std::int64_t elements_each = 16 * problem.updates <= device.l2_bytes ? 8 : 32;
    return !problem.by_element && problem.slots > 4 * problem.updates &&
           problem.out_elements() > elements_each * problem.updates + 4 * device.resident_threads();
  }

  // The table is at most half full.
  static std::int64_t count_for(const Problem& problem) { return 2 * problem.updates; }

  [[nodiscard]] __device__ std::uint32_t entry_for(Slot slot) const { return ~slot ^ vacant; }
  [[nodiscard]] __device__ Slot slot_at(std::int64_t number) const {
    return ~(entries[number] ^ vacant);
  }

  // Checks the index, and fills a vacant table. Each update's number is -1 if it goes nowhere.
  void number(Queue& queue, const Problem& problem, std::int32_t* numbers) const;
};

}  // namespace strew::detail::gpu
