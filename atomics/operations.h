// What each atomic operation computes, as a function object from (old value, operand) to new value.
#pragma once

#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/formats.h"

namespace strew::detail::op {

struct Add {
  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(to_bits(a) + to_bits(b));  // Unsigned, so it wraps.
    } else {
      // f32 has over twice the precision of any narrow format, so rounding twice changes nothing.
      return T(Wide<T>(a) + Wide<T>(b));
    }
  }
};

// IEEE 754-2019 minimum and maximum: NaN wins, and -0 is below +0.
template <bool Largest>
struct Extreme {
  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<T, float>) {
      if constexpr (Largest) {
        asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      } else {
        asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
      }
      return a;
    }
#endif
    return replaces(a, b) ? b : a;
  }

  template <class T>
  STREW_INLINE static bool replaces(T held, T offered) {
    const auto a = Wide<T>(held);
    const auto b = Wide<T>(offered);
    if constexpr (std::is_integral_v<T>) {
      return Largest ? b > a : b < a;
    } else {
      // Equal values differ in their bits only as +0 and -0 do.
      if (a == b) return Largest ? to_bits(b) < to_bits(a) : to_bits(b) > to_bits(a);
      return a == a && !(Largest ? b < a : b > a);
    }
  }
};

using Min = Extreme<false>;
using Max = Extreme<true>;

}  // namespace strew::detail::op
