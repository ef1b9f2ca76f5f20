// Converts between values and their bit patterns.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/standard.h"

namespace strew::detail {

template <std::size_t Bytes>
using UnsignedOfSize = std::conditional_t<
    Bytes == 1, std::uint8_t,
    std::conditional_t<Bytes == 2, std::uint16_t,
                       std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

template <class T>
using Bits = UnsignedOfSize<sizeof(T)>;

template <class To, class From>
STREW_INLINE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

template <class T>
STREW_INLINE Bits<T> to_bits(T value) {
  return bit_cast<Bits<T>>(value);
}

template <class T>
STREW_INLINE bool same_bits(T a, T b) {
  return to_bits(a) == to_bits(b);
}

}  // namespace strew::detail
