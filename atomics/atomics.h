// Lock-free atomic operations on plain memory, with one spelling in host and CUDA code.
//
//   atomic_OP(&x, v)        returns nothing, so it may use the cheaper instruction
//   atomic_fetch_OP(&x, v)  returns the value before
//   atomic_OP_fetch(&x, v)  returns the value after
//
// The type comes from the pointer, and the operand converts to it. Ordering is relaxed, and on a
// GPU the scope is the device.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/dispatch.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/operations.h"

namespace strew {
namespace detail {

template <class T>
inline constexpr bool is_atomic_type =
    is_narrow_float<T> || std::is_same_v<T, float> || std::is_same_v<T, double> ||
    (std::is_integral_v<T> && (sizeof(T) == 4 || sizeof(T) == 8));

enum class Returns : std::uint8_t { nothing, before, after };

template <class Op, Returns Result, class T, class Operand>
STREW_INLINE auto atomic_operation(T* address, Operand operand) {
  using Plain = std::remove_cv_t<T>;
  using Value = Canonical<T>;
  static_assert(!std::is_const_v<T>, "an atomic update needs a pointer to non-const");
  static_assert(is_atomic_type<Value>,
                "Strew's atomics take 32 and 64-bit integers, float, double and its narrow floats");
  const auto value = bit_cast<Value>(static_cast<Plain>(operand));
  auto* const target = reinterpret_cast<Value*>(const_cast<Plain*>(address));
  if constexpr (Result == Returns::nothing) {
    apply_one(Op{}, target, value);
  } else {
    const Value before = fetch_apply(Op{}, target, value);
    return bit_cast<Plain>(Result == Returns::before ? before : Op{}(before, value));
  }
}

}  // namespace detail

// Integers wrap. Floats get the IEEE sum, subnormals included.
template <class T, class Operand>
STREW_INLINE void atomic_add(T* address, Operand value) {
  detail::atomic_operation<detail::op::Add, detail::Returns::nothing>(address, value);
}
template <class T, class Operand>
STREW_INLINE auto atomic_fetch_add(T* address, Operand value) {
  return detail::atomic_operation<detail::op::Add, detail::Returns::before>(address, value);
}
template <class T, class Operand>
STREW_INLINE auto atomic_add_fetch(T* address, Operand value) {
  return detail::atomic_operation<detail::op::Add, detail::Returns::after>(address, value);
}

// In min and max, NaN wins and -0 is below +0.
template <class T, class Operand>
STREW_INLINE void atomic_min(T* address, Operand value) {
  detail::atomic_operation<detail::op::Min, detail::Returns::nothing>(address, value);
}
template <class T, class Operand>
STREW_INLINE auto atomic_fetch_min(T* address, Operand value) {
  return detail::atomic_operation<detail::op::Min, detail::Returns::before>(address, value);
}
template <class T, class Operand>
STREW_INLINE auto atomic_min_fetch(T* address, Operand value) {
  return detail::atomic_operation<detail::op::Min, detail::Returns::after>(address, value);
}

template <class T, class Operand>
STREW_INLINE void atomic_max(T* address, Operand value) {
  detail::atomic_operation<detail::op::Max, detail::Returns::nothing>(address, value);
}
template <class T, class Operand>
STREW_INLINE auto atomic_fetch_max(T* address, Operand value) {
  return detail::atomic_operation<detail::op::Max, detail::Returns::before>(address, value);
}
template <class T, class Operand>
STREW_INLINE auto atomic_max_fetch(T* address, Operand value) {
  return detail::atomic_operation<detail::op::Max, detail::Returns::after>(address, value);
}

}  // namespace strew
