// NVIDIA's native atomics, wherever they give the promised result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/bits.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/operations.h"
#include "strew/atomics/update_loop.h"

namespace strew::detail {

struct CudaAtomics {
  template <class Word>
  __device__ static Word load(const Word* word) {
    return *static_cast<const volatile Word*>(word);
  }

  // Returns the value before.
  template <class Word>
  __device__ static Word compare_exchange(Word* word, Word expected, Word desired) {
    if constexpr (sizeof(Word) < 4) {
      return compare_exchange_in_word<CudaAtomics>(word, expected, desired);
    } else {
      return atomicCAS(builtin(word), expected, desired);
    }
  }

  template <class T, std::enable_if_t<std::is_integral_v<T> && sizeof(T) >= 4, int> = 0>
  __device__ static T fetch(op::Add, T* address, T value) {
    return static_cast<T>(atomicAdd(builtin(words(address)), to_bits(value)));
  }

  __device__ static double fetch(op::Add, double* address, double value) {
    return atomicAdd(address, value);
  }

  __device__ static float fetch(op::Add add, float* address, float value) {
    if (__isShared(address) || survives_flushing(value)) return atomicAdd(address, value);
    // Zero is common, and changes nothing but the opposite zero: that takes no loop.
    if (value == 0) {
      return bit_cast<float>(compare_exchange(words(address), to_bits(-0.0F), to_bits(value)));
    }
    return update_loop<CudaAtomics>(address, [=](float old) { return add(old, value); });
  }

  template <bool Largest, class T, std::enable_if_t<sizeof(T) >= 4, int> = 0>
  __device__ static T fetch(op::Extreme<Largest> extreme, T* address, T value) {
    // Most operands lose, and a load costs far less than an atomic.
    const T seen = bit_cast<T>(load(words(address)));
    if (!extreme.replaces(seen, value)) return seen;
    if constexpr (std::is_integral_v<T>) {
      return fetch_extreme<Largest>(address, value);
    } else {
      return fetch_float_extreme<Largest>(address, value);
    }
  }

  // A reduction sends nothing back. The compiler picks one for an unused atomicAdd by itself, but
  // not in a kernel that has a fence anywhere.
  template <class T, std::enable_if_t<sizeof(T) >= 4, int> = 0>
  __device__ static void apply(op::Add add, T* address, T value) {
    if (!__isGlobal(address) || (std::is_same_v<T, float> && !survives_flushing(value))) {
      fetch(add, address, value);
      return;
    }
    const std::size_t global = __cvta_generic_to_global(address);
    if constexpr (std::is_same_v<T, float>) {
      asm volatile("red.global.add.f32 [%0], %1;" ::"l"(global), "f"(value) : "memory");
    } else if constexpr (std::is_same_v<T, double>) {
      asm volatile("red.global.add.f64 [%0], %1;" ::"l"(global), "d"(value) : "memory");
    } else if constexpr (sizeof(T) == 4) {
      asm volatile("red.global.add.u32 [%0], %1;" ::"l"(global), "r"(value) : "memory");
    } else {
      asm volatile("red.global.add.u64 [%0], %1;" ::"l"(global), "l"(value) : "memory");
    }
  }

#if __CUDA_ARCH__ >= 900
  // One instruction for four adjacent floats, aligned to 16 bytes, in global memory.
  __device__ static void apply(op::Add add, float* address, const float (&values)[4]) {
    bool native = __isGlobal(address);
    for (const float value : values) native &= survives_flushing(value);
    if (native) {
      asm volatile(
          "red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(address)),
          "f"(values[0]), "f"(values[1]), "f"(values[2]), "f"(values[3])
          : "memory");
      return;
    }
    for (int i = 0; i < 4; ++i) apply(add, address + i, values[i]);
  }
#endif

 private:
  // CUDA declares its 64-bit atomics on `long long`, which int64_t is not.
  template <class T>
  __device__ static auto* builtin(T* address) {
    using Long = std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>;
    return reinterpret_cast<std::conditional_t<sizeof(T) == 8, Long, T>*>(address);
  }

  // The global f32 add flushes subnormal inputs and results to zero. From 2^-101 up, a subnormal is
  // under a quarter of the addend's last place, and a sum that cancels is zero or normal.
  __device__ static bool survives_flushing(float addend) { return !(fabsf(addend) < 0x1p-101F); }

  template <bool Largest, class T>
  __device__ static T fetch_extreme(T* address, T value) {
    return static_cast<T>(Largest ? atomicMax(builtin(address), value)
                                  : atomicMin(builtin(address), value));
  }

  // Floats order as signed integers against a positive operand, and in reverse as unsigned ones
  // against a negative operand. A NaN is written with the sign that wins in both orders.
  template <bool Largest, class T>
  __device__ static T fetch_float_extreme(T* address, T value) {
    using Signed = std::make_signed_t<Bits<T>>;
    constexpr Bits<T> kWinningNan = ~Bits<T>{0} >> (Largest ? 1 : 0);
    const Bits<T> bits = value == value ? to_bits(value) : kWinningNan;
    const T old = static_cast<Signed>(bits) >= 0
                      ? bit_cast<T>(fetch_extreme<Largest>(reinterpret_cast<Signed*>(address),
                                                           static_cast<Signed>(bits)))
                      : bit_cast<T>(fetch_extreme<!Largest>(words(address), bits));
    // Another kind of operation can store a NaN of the losing sign after the caller's load.
    if (old != old) atomicExch(builtin(words(address)), kWinningNan);
    return old;
  }
};

}  // namespace strew::detail
