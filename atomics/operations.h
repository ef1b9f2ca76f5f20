// What each atomic operation computes, as a function object from (old value, operand) to new value.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/ordering.h"
#include "strew/atomics/standard.h"

namespace strew::detail {

template <class T>
STREW_INLINE bool is_nan(T value) {
  return strew_detail_is_nan(to_bits(value), layout_of(&value));
}

// An unsigned type that does not promote to int, so that arithmetic in it wraps.
template <class T>
using Wrapping = std::common_type_t<Bits<T>, unsigned>;

// Negation is exact, so a - b equals a + negated(b). It must not be used on the fnuz formats, whose
// zero has no sign.
template <class T>
STREW_INLINE T negated(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(0 - Wrapping<T>(value));
  } else {
    return bit_cast<T>(static_cast<Bits<T>>(to_bits(value) ^ Bits<T>{1} << (8 * sizeof(T) - 1)));
  }
}

// Adds without fusing with a multiplication in the caller. With an FMA, atomic_add_fetch could
// return a different value from the one that was stored.
template <class Float>
STREW_INLINE Float unfused_sum(Float a, Float b) {
#ifdef __clang__
#pragma clang fp contract(off)
#endif
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<Float, float>) return __fadd_rn(a, b);
  if constexpr (std::is_same_v<Float, double>) return __dadd_rn(a, b);
#endif
  return a + b;
}

namespace op {

// Each operation derives from the tags of the types that it is defined for.
struct OnIntegers {};
struct OnNumbers : OnIntegers {};
struct OnBits : OnIntegers {};  // Integers and bool.
struct OnAnything {};

// Narrow floats are computed in f32, which has over twice their precision. For +, -, * and /,
// rounding to f32 and then to the narrow format therefore gives the same result as rounding once.

struct Add : OnNumbers {
  template <class T>
  static constexpr T kIdentity = -T{0};  // Adding +0 would turn a sum of -0 into +0.

  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(Wrapping<T>(a) + Wrapping<T>(b));
    } else {
      return T(unfused_sum(Wide<T>(a), Wide<T>(b)));
    }
  }
};

struct Sub : OnNumbers {
  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    return T(Add{}(Wide<T>(a), negated(Wide<T>(b))));
  }
};

struct Mul : OnNumbers {
  template <class T>
  static constexpr T kIdentity = 1;

  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(Wrapping<T>(a) * Wrapping<T>(b));
    } else {
      return T(Wide<T>(a) * Wide<T>(b));
    }
  }
};

// Dividing the most negative integer by -1 would trap, so a divisor of -1 is a special case.
struct Div : OnNumbers {
  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
      if (b == -1) return negated(a);
    }
    return T(Wide<T>(a) / Wide<T>(b));
  }
};

struct Mod : OnIntegers {
  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    if constexpr (std::is_signed_v<T>) {
      if (b == -1) return 0;
    }
    return static_cast<T>(a % b);
  }
};

struct And : OnBits {
  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    return static_cast<T>(a & b);
  }
};

struct Or : OnBits {
  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    return static_cast<T>(a | b);
  }
};

struct Xor : OnBits {
  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    return static_cast<T>(a ^ b);
  }
};

struct LeftShift : OnIntegers {
  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    return static_cast<T>(Wrapping<T>(a) << b);
  }
};

struct RightShift : OnIntegers {
  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    return static_cast<T>(a >> b);
  }
};

// IEEE 754-2019 minimum and maximum, which propagate NaN, or with SkipsNan minimumNumber and
// maximumNumber, which ignore it. All four take -0 to be less than +0.
template <bool Largest, bool SkipsNan = false>
struct Extreme : OnAnything {
  template <class T, class Limits = std::numeric_limits<T>>
  static constexpr T kIdentity =
      Limits::has_infinity ? (Largest ? 0 - Limits::infinity() : Limits::infinity())
                           : (Largest ? Limits::lowest() : Limits::max());

  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    return replaces(a, b) ? b : a;
  }

  template <class T>
  STREW_INLINE static bool replaces(T held, T offered) {
    if constexpr (std::is_integral_v<T>) {
      return Largest ? offered > held : offered < held;
    } else {
      if (SkipsNan && (is_nan(held) || is_nan(offered))) return !is_nan(offered);
      return strew_detail_replaces(to_bits(held), to_bits(offered), layout_of(&held), Largest);
    }
  }
};

using Min = Extreme<false>;
using Max = Extreme<true>;
using Fmin = Extreme<false, true>;
using Fmax = Extreme<true, true>;

struct Replace : OnAnything {
  template <class T>
  STREW_INLINE T operator()(T /*a*/, T b) const {
    return b;
  }
};

template <class Op>
inline constexpr bool is_extreme = false;
template <bool Largest, bool SkipsNan>
inline constexpr bool is_extreme<Extreme<Largest, SkipsNan>> = true;

}  // namespace op

// Returns op(a, b) for partial results in registers, where a NaN's payload need not be kept.
template <class Op, class T>
STREW_INLINE T combine_partials(Op op, T a, T b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<T, float> && std::is_same_v<Op, op::Max>) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
  if constexpr (std::is_same_v<T, float> && std::is_same_v<Op, op::Min>) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
  return op(a, b);
}

}  // namespace strew::detail
