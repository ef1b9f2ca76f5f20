// The read-modify-write operations, each in three forms:
//
//   atomic_OP(&x, v)        returns nothing, so it may use a cheaper instruction
//   atomic_fetch_OP(&x, v)  returns the previous value
//   atomic_OP_fetch(&x, v)  returns the new value
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/dispatch.h"
#include "strew/atomics/memory_model.h"
#include "strew/atomics/operations.h"
#include "strew/atomics/representation.h"
#include "strew/atomics/standard.h"
#include "strew/atomics/strict.h"

namespace strew {
namespace detail {

template <class T>
using Plain = std::remove_cv_t<T>;

// Hides a float operand from the host's optimiser. GCC could otherwise fuse our add with the
// caller's multiplication, and has no way to forbid that for a single add.
template <class Backend, class Value>
STREW_INLINE Value settled(Value value) {
  if constexpr (!Backend::kNeedsFences && std::is_floating_point_v<ElementOf<Value>>) {
    return lanewise([](ElementOf<Value> lane) { return opaque(lane); }, value);
  } else {
    return value;
  }
}

template <Returns Result, class Op, auto... Options, class T, class Operand>
STREW_INLINE Plain<T> modify(T* address, Operand operand) {
  using Backend = BackendOf<Options...>;
  check_operation<Op, T>();
  const ValueOf<T> value = settled<Backend>(to_value<T>(operand));
  const Fenced<Backend> fenced;
  const ValueOf<T> before = dispatch<Backend, Result>(Op{}, for_writing(address), value);
  return bit_cast<Plain<T>>(Result == Returns::after ? lanewise(Strict<Op>{}, before, value)
                                                     : before);
}

template <class Op, auto... Options, class T, class Operand>
STREW_INLINE void apply(T* address, Operand operand) {
  modify<Returns::nothing, Op, Options...>(address, operand);
}

template <class Op, auto... Options, class T, class Operand>
STREW_INLINE Plain<T> fetch_before(T* address, Operand operand) {
  return modify<Returns::before, Op, Options...>(address, operand);
}

template <class Op, auto... Options, class T, class Operand>
STREW_INLINE Plain<T> fetch_after(T* address, Operand operand) {
  return modify<Returns::after, Op, Options...>(address, operand);
}

}  // namespace detail

// Integers wrap. Floats get the IEEE result, subnormals included.
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_add(T* address, Operand value) {
  detail::apply<detail::op::Add, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_add(T* address, Operand value) {
  return detail::fetch_before<detail::op::Add, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_add_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::Add, Options...>(address, value);
}

template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_sub(T* address, Operand value) {
  detail::apply<detail::op::Sub, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_sub(T* address, Operand value) {
  return detail::fetch_before<detail::op::Sub, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_sub_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::Sub, Options...>(address, value);
}

template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_mul(T* address, Operand value) {
  detail::apply<detail::op::Mul, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_mul(T* address, Operand value) {
  return detail::fetch_before<detail::op::Mul, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_mul_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::Mul, Options...>(address, value);
}

// Integer div and mod truncate, and the most negative value divided by -1 wraps around. The divisor
// must not be zero.
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_div(T* address, Operand value) {
  detail::apply<detail::op::Div, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_div(T* address, Operand value) {
  return detail::fetch_before<detail::op::Div, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_div_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::Div, Options...>(address, value);
}

template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_mod(T* address, Operand value) {
  detail::apply<detail::op::Mod, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_mod(T* address, Operand value) {
  return detail::fetch_before<detail::op::Mod, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_mod_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::Mod, Options...>(address, value);
}

template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_and(T* address, Operand value) {
  detail::apply<detail::op::And, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_and(T* address, Operand value) {
  return detail::fetch_before<detail::op::And, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_and_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::And, Options...>(address, value);
}

template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_or(T* address, Operand value) {
  detail::apply<detail::op::Or, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_or(T* address, Operand value) {
  return detail::fetch_before<detail::op::Or, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_or_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::Or, Options...>(address, value);
}

template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_xor(T* address, Operand value) {
  detail::apply<detail::op::Xor, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_xor(T* address, Operand value) {
  return detail::fetch_before<detail::op::Xor, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_xor_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::Xor, Options...>(address, value);
}

// The count must be below the width of the type. A right shift keeps the sign.
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_lshift(T* address, Operand value) {
  detail::apply<detail::op::LeftShift, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_lshift(T* address, Operand value) {
  return detail::fetch_before<detail::op::LeftShift, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_lshift_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::LeftShift, Options...>(address, value);
}

template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_rshift(T* address, Operand value) {
  detail::apply<detail::op::RightShift, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_rshift(T* address, Operand value) {
  return detail::fetch_before<detail::op::RightShift, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_rshift_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::RightShift, Options...>(address, value);
}

// min and max propagate NaN, and take -0 to be less than +0.
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_min(T* address, Operand value) {
  detail::apply<detail::op::Min, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_min(T* address, Operand value) {
  return detail::fetch_before<detail::op::Min, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_min_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::Min, Options...>(address, value);
}

template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_max(T* address, Operand value) {
  detail::apply<detail::op::Max, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_max(T* address, Operand value) {
  return detail::fetch_before<detail::op::Max, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_max_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::Max, Options...>(address, value);
}

// fmin and fmax are like min and max, but ignore a NaN if the other value is a number.
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_fmin(T* address, Operand value) {
  detail::apply<detail::op::Fmin, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_fmin(T* address, Operand value) {
  return detail::fetch_before<detail::op::Fmin, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fmin_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::Fmin, Options...>(address, value);
}

template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE void atomic_fmax(T* address, Operand value) {
  detail::apply<detail::op::Fmax, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fetch_fmax(T* address, Operand value) {
  return detail::fetch_before<detail::op::Fmax, Options...>(address, value);
}
template <auto... Options, class T, class Operand = detail::Plain<T>>
STREW_INLINE detail::Plain<T> atomic_fmax_fetch(T* address, Operand value) {
  return detail::fetch_after<detail::op::Fmax, Options...>(address, value);
}

// These add and subtract one. Unlike CUDA's atomicInc, they do not wrap at a given bound.
template <auto... Options, class T>
STREW_INLINE void atomic_inc(T* address) {
  atomic_add<Options...>(address, 1);
}
template <auto... Options, class T>
STREW_INLINE detail::Plain<T> atomic_fetch_inc(T* address) {
  return atomic_fetch_add<Options...>(address, 1);
}
template <auto... Options, class T>
STREW_INLINE detail::Plain<T> atomic_inc_fetch(T* address) {
  return atomic_add_fetch<Options...>(address, 1);
}

template <auto... Options, class T>
STREW_INLINE void atomic_dec(T* address) {
  atomic_sub<Options...>(address, 1);
}
template <auto... Options, class T>
STREW_INLINE detail::Plain<T> atomic_fetch_dec(T* address) {
  return atomic_fetch_sub<Options...>(address, 1);
}
template <auto... Options, class T>
STREW_INLINE detail::Plain<T> atomic_dec_fetch(T* address) {
  return atomic_sub_fetch<Options...>(address, 1);
}

}  // namespace strew
