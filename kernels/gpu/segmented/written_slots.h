// The segmented walk never meets a slot that receives nothing. So for an epilogue that has a fill,
// it marks the slots that it writes, and a last kernel fills the rest.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/primitives/fill.h"
#include "strew/kernels/gpu/primitives/fill_unmarked.h"

namespace strew::detail::gpu {

struct WrittenSlots {
  bool* marks = nullptr;  // It is null without a fill.

  __device__ void mark(Slot slot) const {
    if (marks != nullptr) marks[slot] = true;
  }
};

// Calls walk(written slots), between the two launches that a fill needs.
template <class Walk>
void with_fill(Queue& queue, const Problem& problem, Arena& arena, Walk walk) {
  if (!problem.epilogue || !problem.epilogue->fills) return walk(WrittenSlots{});
  const auto words = ceil_div<std::int64_t>(problem.slots, sizeof(std::uint32_t));
  auto* const zeros = arena.take<std::uint32_t>(words);
  if (!arena.measuring()) fill(queue, zeros, words);
  const WrittenSlots written{reinterpret_cast<bool*>(zeros)};
  walk(written);
  if (arena.measuring()) return;
  fill_unmarked(queue, problem.typed_out(), {problem.batches, problem.slots, problem.width},
                problem.epilogue->fill_bits, written.marks);
}

}  // namespace strew::detail::gpu
