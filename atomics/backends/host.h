// Host atomics, on the compiler's builtins: they work on plain memory and never take a lock.
#pragma once

#include <type_traits>

#include "strew/atomics/bits.h"
#include "strew/atomics/operations.h"

namespace strew::detail {

struct HostAtomics {
  template <class Word>
  static Word load(const Word* word) {
    return __atomic_load_n(word, __ATOMIC_RELAXED);
  }

  // Returns the value before.
  template <class Word>
  static Word compare_exchange(Word* word, Word expected, Word desired) {
    __atomic_compare_exchange_n(word, &expected, desired, false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
    return expected;
  }

  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  static T fetch(op::Add, T* address, T value) {
    T before = __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
    // GCC 12 can compile `fetch_add(v) + v` to twice the old value. This keeps the two apart.
    asm("" : "+r"(before));
    return before;
  }

  template <class T, std::enable_if_t<std::is_integral_v<T>, int> = 0>
  static void apply(op::Add, T* address, T value) {
    __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
  }
};

}  // namespace strew::detail
