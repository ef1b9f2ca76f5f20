// The compare-exchange loop behind every operation that has no instruction of its own.
#pragma once

#include <cstdint>

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"

namespace strew::detail {

template <class T>
STREW_INLINE Bits<T>* words(T* address) {
  return reinterpret_cast<Bits<T>*>(address);
}

// Replaces *address with update(*address) and returns the value before. It compares bits, so NaN
// cannot hang it, and an update that changes nothing costs only the load.
template <class Backend, class T, class Update>
STREW_INLINE T update_loop(T* address, Update update) {
  Bits<T> expected = Backend::load(words(address));
  while (true) {
    const Bits<T> desired = to_bits<T>(update(bit_cast<T>(expected)));
    if (desired == expected) break;
    const Bits<T> seen = Backend::compare_exchange(words(address), expected, desired);
    if (seen == expected) break;
    expected = seen;
  }
  return bit_cast<T>(expected);
}

// An 8 or 16-bit compare-exchange, through the aligned little-endian word that holds the value.
template <class Backend, class Narrow>
STREW_INLINE Narrow compare_exchange_in_word(Narrow* address, Narrow expected, Narrow desired) {
  const auto offset = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(address) % 4);
  auto* const word = reinterpret_cast<std::uint32_t*>(reinterpret_cast<char*>(address) - offset);
  const unsigned shift = 8 * offset;
  const std::uint32_t change = static_cast<std::uint32_t>(expected ^ desired) << shift;
  const std::uint32_t before = update_loop<Backend>(word, [=](std::uint32_t old) {
    return static_cast<Narrow>(old >> shift) == expected ? old ^ change : old;
  });
  return static_cast<Narrow>(before >> shift);
}

}  // namespace strew::detail
