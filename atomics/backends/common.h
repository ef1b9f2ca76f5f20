// What the back ends share. A back end is a class template over a MemoryModel, with:
//
//   load, store, compare_exchange  work on unsigned words; the last updates `expected` if it fails
//   fence<Order>()                 is a fence of that order
//   fetch(op, address, value)      has an overload for each instruction, and returns the old value
//   apply(op, address, value)      has one for each cheaper instruction that returns nothing
//   is_exact(op, address, value)   has one for each instruction that is wrong for some operands or
//                                  addresses, and says whether it is right for these
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/memory_model.h"
#include "strew/atomics/operations.h"
#include "strew/atomics/pack.h"
#include "strew/atomics/standard.h"
#include "strew/atomics/update_loop.h"

namespace strew::detail {

template <bool Condition>
using If = std::enable_if_t<Condition, int>;

template <class T>
inline constexpr bool is_word_integer = std::is_integral_v<T> && sizeof(T) >= 4;

// On devices every operation is relaxed, and fences around it provide the memory order.
template <class MemoryModel>
struct DeviceAtomics {
  using Model = MemoryModel;
  static constexpr bool kNeedsFences = true;
  // These are in bytes, and the first applies to stores too.
  static constexpr std::size_t kNarrowestLoad = 1;
  static constexpr std::size_t kNarrowestUpdate = 4;
};

// Returns whether flushing cannot change the result of adding `addend`. A GPU's f32 atomic add to
// global memory flushes subnormal inputs and results to zero. If the addend's magnitude is 2^-101
// or more, a subnormal is under a quarter of its ulp, and a sum that cancels is zero or normal.
STREW_INLINE bool survives_flushing(float addend) {
  return !(addend > -0x1p-101F && addend < 0x1p-101F);
}

}  // namespace strew::detail
