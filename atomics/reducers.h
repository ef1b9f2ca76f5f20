// How transform_scatter combines values. A reducer has:
//
//   Partial                   the type of a partial result
//   identity()                the partial result of no values
//   lift(value)               the partial result of one value
//   operator()(a, b)          combines two partial results
//   merge<Scope>(target, a)   combines a partial result into memory, atomically
#pragma once

#include "strew/atomics/access.h"
#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/dispatch.h"
#include "strew/atomics/fixed_point.h"
#include "strew/atomics/operations.h"
#include "strew/atomics/representation.h"
#include "strew/atomics/reproducible_view.h"
#include "strew/atomics/strict.h"

namespace strew::detail {

template <class Op, class T>
struct BuiltinReducer {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "a sum, min or max needs an output of float, double, or 32 or 64-bit integers; "
                "ReproducibleSum also writes narrow floats");
  using Partial = T;

  // An empty sum is +0, as it is after atomic adds to zeroed memory.
  [[nodiscard]] STREW_INLINE T identity() const {
    return std::is_same_v<Op, op::Add> ? T{0} : Op::template kIdentity<T>;
  }

  template <class Value>
  [[nodiscard]] STREW_INLINE T lift(Value value) const {
    return bit_cast<T>(to_value<T>(value));
  }

  // Only a sum could be changed by the user's float flags.
  STREW_INLINE T operator()(T a, T b) const {
    return combine_partials(std::conditional_t<op::is_extreme<Op>, Op, Strict<Op>>{}, a, b);
  }

  template <MemoryScope Scope>
  STREW_INLINE void merge(T* target, T partial) const {
    apply_atomically<Scope>(Op{}, for_writing(target), to_value<T>(partial));
  }
};

template <class T>
struct FixedPointReducer : AddFixedPoint {
  using Partial = FixedPoint;

  [[nodiscard]] STREW_INLINE FixedPoint identity() const { return {}; }

  template <class Value>
  [[nodiscard]] STREW_INLINE FixedPoint lift(Value value) const {
    return quantize(*bound, value);
  }

  template <MemoryScope Scope>
  STREW_INLINE void merge(FixedPoint* target, FixedPoint partial) const {
    add_atomically<Scope>(target, partial);
  }

  const T* bound;
};

template <class T, class Combine>
struct CustomReducer {
  static_assert(std::is_trivial_v<T> && (sizeof(T) == 4 || sizeof(T) == 8) &&
                    alignof(T) == sizeof(T),
                "a custom reduction needs a trivial type of 4 or 8 bytes that is aligned to its "
                "size; give a struct alignas, and no default member initializers");
  using Partial = T;

  [[nodiscard]] STREW_INLINE T identity() const { return neutral; }

  template <class Value>
  [[nodiscard]] STREW_INLINE T lift(Value value) const {
    return static_cast<T>(value);
  }

  STREW_INLINE T operator()(T a, T b) const { return combine(a, b); }

  // In a compare-exchange loop only one of the contending threads succeeds in each round, so the
  // work grows with the square of their number. After one failure, a thread therefore takes the
  // target's value out, combines it, and puts the result back. If that displaces another thread's
  // result, the other thread is done and this one carries on, so their values merge as in a tree.
  template <MemoryScope Scope>
  STREW_INLINE void merge(T* target, T partial) const {
    Bits<T>* const word = words(target);
    const Bits<T> seen = strew::atomic_load<Scope>(word);
    const Bits<T> wanted = to_bits((*this)(bit_cast<T>(seen), partial));
    if (wanted == seen || strew::atomic_compare_exchange<Scope>(word, seen, wanted) == seen) return;

    const Bits<T> empty = to_bits(neutral);
    for (Bits<T> held = to_bits(partial); held != empty;) {
      const Bits<T> taken = strew::atomic_exchange<Scope>(word, empty);
      const T both = (*this)(bit_cast<T>(taken), bit_cast<T>(held));
      held = strew::atomic_exchange<Scope>(word, to_bits(both));
    }
  }

  T neutral;
  Combine combine;
};

}  // namespace strew::detail
