// What the back ends share. A back end is a class template over a MemoryModel, with:
//
//   load, store, compare_exchange  on unsigned words; the last updates `expected` if it fails
//   fence<Order>()
//   fetch(op, address, value)      an overload for each native instruction; returns the value
//   before apply(op, address, value)      the same, where one that returns nothing is cheaper
//   is_exact(op, address, value)   an overload for each instruction that is not always right
#pragma once

#include <cstddef>
#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/memory_model.h"
#include "strew/atomics/operations.h"
#include "strew/atomics/pack.h"
#include "strew/atomics/update_loop.h"

namespace strew::detail {

template <bool Condition>
using If = std::enable_if_t<Condition, int>;

template <class T>
inline constexpr bool is_word_integer = std::is_integral_v<T> && sizeof(T) >= 4;

// On devices, operations are relaxed and fences around them give the order.
template <class MemoryModel>
struct DeviceAtomics {
  using Model = MemoryModel;
  static constexpr bool kNeedsFences = true;
  static constexpr std::size_t kNarrowestLoad = 1;  // And store, in bytes.
  static constexpr std::size_t kNarrowestUpdate = 4;
};

// GPUs' f32 adds to global memory flush subnormal inputs and results to zero. From 2^-101 up, a
// subnormal is under a quarter of the addend's last place, and a sum that cancels is zero or
// normal.
STREW_INLINE bool survives_flushing(float addend) {
  return !(addend > -0x1p-101F && addend < 0x1p-101F);
}

}  // namespace strew::detail
