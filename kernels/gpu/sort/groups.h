// The form in which the segmented strategy takes its updates.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/atomics/pack.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// The updates of each slot are adjacent, and form a segment. Dropped updates may lie between any
// two segments. Their rows are safe to load: those that a sort moved have row 0, which stays in
// cache.
//
// A sink that combines segments atomically may allow a slot to have several. The bits of `slots`
// above slot_bits() then tell those segments apart.
struct Groups {
  // Dropped updates pad the count to a multiple of this, so that they can be read as vectors.
  static constexpr int kStep = 4;

  using Words = Pack<std::uint32_t, kStep>;

  struct Step {
    Words slots;
    Words rows;
  };

  const Slot* slots;
  const std::uint32_t* rows;  // Of the values. Unless they are gathered, these are the positions.
  std::int64_t count;
  Slot dropped;
  const unsigned* unusable;  // If this is present and set, the other fields must not be used.

  // This is raised if a sort moved the updates. If it is clear, `rows` was never written.
  DeviceFlag moved = {};
  std::uint32_t last_position = 0;

  // For a Gathering. With one head, the weights are in the order of `slots`. With more, they are in
  // the caller's order, and `positions` finds them.
  const void* weights = nullptr;
  const std::uint32_t* positions = nullptr;

  [[nodiscard]] __device__ bool lists_rows() const { return !moved.is_clear(); }

  [[nodiscard]] __device__ Step step_at(std::uint32_t first, bool lists_rows) const {
    Step step{*reinterpret_cast<const Words*>(slots + first), {}};
    for (int i = 0; i < kStep; ++i) step.rows.at[i] = std::min(first + i, last_position);
    if (lists_rows) step.rows = *reinterpret_cast<const Words*>(rows + first);
    return step;
  }
};

}  // namespace strew::detail::gpu
