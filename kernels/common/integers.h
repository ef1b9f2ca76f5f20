// Rounding and logarithms of integers.
#pragma once

#include <cstdint>

#include "strew/atomics/annotations.h"

namespace strew::detail {

template <class T>
STREW_INLINE constexpr T ceil_div(T dividend, T divisor) {
  return (dividend + divisor - 1) / divisor;
}

template <class T>
STREW_INLINE constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

// For a positive number.
inline int floor_log2(std::int64_t number) { return 63 - __builtin_clzll(number); }

// The largest power of two that is not above the number, or 1.
inline std::int64_t bit_floor(std::int64_t number) {
  return std::int64_t{1} << floor_log2(number | 1);
}

// The smallest power of two that is not below the number.
inline std::int64_t bit_ceil(std::int64_t number) { return bit_floor(2 * number - 1); }

}  // namespace strew::detail
