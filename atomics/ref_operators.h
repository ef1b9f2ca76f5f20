// The operators of an atomic_ref to a half or a vector: each loads, then uses the type's own.
//
// A built-in type needs none of these. The reference converts to it, which also lets && and ||
// short-circuit.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/standard.h"

namespace strew::detail::ref_operators {

// atomic_ref derives from this, so that argument-dependent lookup finds the operators below.
template <bool>
struct Enabled {};

template <class T>
inline constexpr bool is_enabled = std::is_base_of_v<Enabled<true>, T>;

template <class... Operands>
using IfAnyRef = std::enable_if_t<(is_enabled<Operands> || ...), int>;

template <class T>
STREW_INLINE decltype(auto) read(const T& operand) {
  if constexpr (is_enabled<T>) {
    return operand.load();
  } else {
    return operand;
  }
}

template <class A, IfAnyRef<A> = 0>
STREW_INLINE auto operator+(const A& a) -> decltype(+read(a)) {
  return +read(a);
}
template <class A, IfAnyRef<A> = 0>
STREW_INLINE auto operator-(const A& a) -> decltype(-read(a)) {
  return -read(a);
}
template <class A, IfAnyRef<A> = 0>
STREW_INLINE auto operator~(const A& a) -> decltype(~read(a)) {
  return ~read(a);
}

template <class A, IfAnyRef<A> = 0>
STREW_INLINE auto operator!(const A& a) -> decltype(!read(a)) {
  return !read(a);
}

// && and || are overloaded only for vectors, where they work lane by lane. A half converts to bool
// instead, and so still short-circuits.
template <class Result>
using IfLanes = std::enable_if_t<!std::is_same_v<Result, bool>, Result>;

template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator&&(const A& a, const B& b) -> IfLanes<decltype(read(a) && read(b))> {
  return read(a) && read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator||(const A& a, const B& b) -> IfLanes<decltype(read(a) || read(b))> {
  return read(a) || read(b);
}

template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator+(const A& a, const B& b) -> decltype(read(a) + read(b)) {
  return read(a) + read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator-(const A& a, const B& b) -> decltype(read(a) - read(b)) {
  return read(a) - read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator*(const A& a, const B& b) -> decltype(read(a) * read(b)) {
  return read(a) * read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator/(const A& a, const B& b) -> decltype(read(a) / read(b)) {
  return read(a) / read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator%(const A& a, const B& b) -> decltype(read(a) % read(b)) {
  return read(a) % read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator&(const A& a, const B& b) -> decltype(read(a) & read(b)) {
  return read(a) & read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator|(const A& a, const B& b) -> decltype(read(a) | read(b)) {
  return read(a) | read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator^(const A& a, const B& b) -> decltype(read(a) ^ read(b)) {
  return read(a) ^ read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator<<(const A& a, const B& b) -> decltype(read(a) << read(b)) {
  return read(a) << read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator>>(const A& a, const B& b) -> decltype(read(a) >> read(b)) {
  return read(a) >> read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator==(const A& a, const B& b) -> decltype(read(a) == read(b)) {
  return read(a) == read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator!=(const A& a, const B& b) -> decltype(read(a) != read(b)) {
  return read(a) != read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator<(const A& a, const B& b) -> decltype(read(a) < read(b)) {
  return read(a) < read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator<=(const A& a, const B& b) -> decltype(read(a) <= read(b)) {
  return read(a) <= read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator>(const A& a, const B& b) -> decltype(read(a) > read(b)) {
  return read(a) > read(b);
}
template <class A, class B, IfAnyRef<A, B> = 0>
STREW_INLINE auto operator>=(const A& a, const B& b) -> decltype(read(a) >= read(b)) {
  return read(a) >= read(b);
}

}  // namespace strew::detail::ref_operators
