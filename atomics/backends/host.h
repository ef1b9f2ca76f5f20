// Host atomics, on the compiler's builtins: they work on plain memory and never take a lock.
#pragma once

#include "strew/atomics/backends/common.h"
#include "strew/atomics/standard.h"

namespace strew::detail {

// NOLINTBEGIN(modernize-avoid-c-style-cast): the check mistakes an enumerator argument for a cast.
// The memory order as the __atomic builtins number it.
template <MemoryOrder Order>
inline constexpr int kBuiltinOrder = Order == MemoryOrder::relaxed   ? __ATOMIC_RELAXED
                                     : Order == MemoryOrder::acquire ? __ATOMIC_ACQUIRE
                                     : Order == MemoryOrder::release ? __ATOMIC_RELEASE
                                     : Order == MemoryOrder::acq_rel ? __ATOMIC_ACQ_REL
                                                                     : __ATOMIC_SEQ_CST;
// NOLINTEND(modernize-avoid-c-style-cast)

// Returns `value` through an optimisation barrier, so that the compiler forgets how it was
// computed.
template <class T>
inline T opaque(T value) {
  Bits<T> bits = to_bits(value);  // NOLINT(misc-const-correctness): the assembly may change it.
  asm("" : "+r"(bits));
  return bit_cast<T>(bits);
}

template <class MemoryModel>
struct HostAtomics {
  using Model = MemoryModel;
  static constexpr bool kNeedsFences = false;
  static constexpr std::size_t kNarrowestLoad = 1;
  static constexpr std::size_t kNarrowestUpdate = 1;
  static constexpr int kOrder = kBuiltinOrder<Model::kOrder>;
  static constexpr int kLoadOrder = kBuiltinOrder<Model::kLoadOrder>;

  template <class Word>
  static Word load(const Word* word) {
    return __atomic_load_n(word, kLoadOrder);
  }

  template <class Word>
  static void store(Word* word, Word value) {
    __atomic_store_n(word, value, kBuiltinOrder<Model::kStoreOrder>);
  }

  template <class Word>
  static bool compare_exchange(Word* word, Word& expected, Word desired) {
    return __atomic_compare_exchange_n(word, &expected, desired, false, kOrder, kLoadOrder);
  }

  template <MemoryOrder Order>
  static void fence() {
    __atomic_thread_fence(kBuiltinOrder<Order>);
  }

  // This catch-all means that there is no instruction. Without it, DPC++ 2025 crashes on a call
  // that matches no overload.
  static void fetch(...);

  template <class T, If<sizeof(T) <= 8> = 0>
  static T fetch(op::Replace, T* address, T value) {
    return bit_cast<T>(__atomic_exchange_n(words(address), to_bits(value), kOrder));
  }

  template <class T, If<std::is_integral_v<T>> = 0>
  static T fetch(op::Add, T* address, T value) {
    // GCC 12 can miscompile `fetch_add(v) + v` to twice the old value. The barrier prevents that.
    return opaque(__atomic_fetch_add(address, value, kOrder));
  }

  template <class T, If<std::is_integral_v<T>> = 0>
  static T fetch(op::And, T* address, T value) {
    return __atomic_fetch_and(address, value, kOrder);
  }

  template <class T, If<std::is_integral_v<T>> = 0>
  static T fetch(op::Or, T* address, T value) {
    return __atomic_fetch_or(address, value, kOrder);
  }

  template <class T, If<std::is_integral_v<T>> = 0>
  static T fetch(op::Xor, T* address, T value) {
    return __atomic_fetch_xor(address, value, kOrder);
  }

#if defined(__aarch64__) && defined(__ARM_FEATURE_ATOMICS)
// An asm template must be a string literal, so only a macro can build the mnemonic.
#define STREW_LSE(mnemonic, r) \
  asm volatile(mnemonic " %" r "2, %" r "0, %1" : "=r"(before), "+Q"(*address) : "r"(value))
#define STREW_LSE_SIZED(mnemonic)                             \
  if constexpr (sizeof(T) == 1) STREW_LSE(mnemonic "b", "w"); \
  if constexpr (sizeof(T) == 2) STREW_LSE(mnemonic "h", "w"); \
  if constexpr (sizeof(T) == 4) STREW_LSE(mnemonic, "w");     \
  if constexpr (sizeof(T) == 8) STREW_LSE(mnemonic, "x")

  // GCC has no builtin for LSE's min and max.
  template <bool Largest, bool SkipsNan, class T,
            If<std::is_integral_v<T> && kOrder == __ATOMIC_RELAXED> = 0>
  static T fetch(op::Extreme<Largest, SkipsNan>, T* address, T value) {
    T before;
    if constexpr (Largest && std::is_signed_v<T>) {
      STREW_LSE_SIZED("ldsmax");
    } else if constexpr (Largest) {
      STREW_LSE_SIZED("ldumax");
    } else if constexpr (std::is_signed_v<T>) {
      STREW_LSE_SIZED("ldsmin");
    } else {
      STREW_LSE_SIZED("ldumin");
    }
    return before;
  }
#undef STREW_LSE_SIZED
#undef STREW_LSE
#endif
};

}  // namespace strew::detail
