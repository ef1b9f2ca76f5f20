// The form in which segmented takes its updates.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/pack.h"
#include "strew/kernels/gpu/queue.h"

namespace strew::detail::gpu {

// Updates with equal slots adjacent. Dropped ones may lie between any two runs. Their rows are safe
// to load: those that were moved have row 0, which stays in cache.
//
// A sink that can add a run atomically may allow a slot to have several. Bits above slot_bits() of
// the slots then tell them apart.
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
  const unsigned* unusable;  // A verdict: if present and set, the rest is void.

  // A verdict that the updates had to move. If it is dismissed, `rows` was never written.
  Doubt moved = {};
  std::uint32_t last_position = 0;

  // For a gathering. With one head, its weights are in this order. With more, they are as given.
  const void* weights = nullptr;
  const std::uint32_t* positions = nullptr;

  [[nodiscard]] __device__ bool lists_rows() const { return !moved.is_dismissed(); }

  [[nodiscard]] __device__ Step step_at(std::uint32_t first, bool lists_rows) const {
    Step step{*reinterpret_cast<const Words*>(slots + first), {}};
    for (int i = 0; i < kStep; ++i) step.rows.at[i] = std::min(first + i, last_position);
    if (lists_rows) step.rows = *reinterpret_cast<const Words*>(rows + first);
    return step;
  }
};

}  // namespace strew::detail::gpu
