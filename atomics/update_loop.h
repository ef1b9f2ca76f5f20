// The compare-exchange loop behind every operation that has no instruction of its own.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/standard.h"

namespace strew::detail {

template <class T>
STREW_INLINE Bits<T>* words(T* address) {
  return reinterpret_cast<Bits<T>*>(address);
}

// An 8 or 16-bit value, as a part of the aligned little-endian word that holds it.
template <class T>
class Field {
 public:
  STREW_INLINE explicit Field(T* address)
      : offset_(static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(address) % 4)),
        word_(reinterpret_cast<std::uint32_t*>(reinterpret_cast<char*>(address) - offset_)) {}

  [[nodiscard]] STREW_INLINE std::uint32_t* word() const { return word_; }

  [[nodiscard]] STREW_INLINE T in(std::uint32_t word) const {
    return bit_cast<T>(static_cast<Bits<T>>(word >> 8 * offset_));
  }

  // Returns `word` with this field set to `value`.
  [[nodiscard]] STREW_INLINE std::uint32_t set(std::uint32_t word, T value) const {
    constexpr std::uint32_t kMask = (1U << 8 * sizeof(T)) - 1;
    return (word & ~(kMask << 8 * offset_)) | std::uint32_t{to_bits(value)} << 8 * offset_;
  }

 private:
  unsigned offset_;
  std::uint32_t* word_;
};

// An update that changes nothing may skip its store, unless it has release semantics.
template <class Backend>
inline constexpr bool may_skip_write = !Backend::Model::kReleases;

template <class Backend, class T>
STREW_INLINE T load_value(T* address) {
  if constexpr (sizeof(T) < Backend::kNarrowestLoad) {
    const Field<T> field(address);
    return field.in(Backend::load(field.word()));
  } else {
    return bit_cast<T>(Backend::load(words(address)));
  }
}

// Replaces *address with update(*address) and returns the previous value. It compares bit patterns,
// so a NaN cannot make it loop forever.
template <class Backend, class T, class Update>
STREW_INLINE T update_loop(T* address, Update update) {
  if constexpr (sizeof(T) < Backend::kNarrowestUpdate) {
    const Field<T> field(address);
    return field.in(update_loop<Backend>(
        field.word(), [&](std::uint32_t word) { return field.set(word, update(field.in(word))); }));
  } else {
    Bits<T> expected = Backend::load(words(address));
    while (true) {
      const Bits<T> desired = to_bits<T>(update(bit_cast<T>(expected)));
      if (may_skip_write<Backend> && desired == expected) break;
      if (Backend::compare_exchange(words(address), expected, desired)) break;
    }
    return bit_cast<T>(expected);
  }
}

}  // namespace strew::detail
