// AMD's native atomics, and primitives for wavefronts of 32 or 64 lanes.
#pragma once

#include <hip/hip_runtime.h>

#include "strew/atomics/backends/common.h"
#include "strew/atomics/standard.h"

// The scoped builtins came with clang 18, and ROCm 6.0 and 6.1 have clang 17.
#if __has_builtin(__scoped_atomic_fetch_add)
#define STREW_ATOMIC(name, older_name) __scoped_atomic_##name
#else
#define STREW_ATOMIC(name, older_name) __hip_atomic_##older_name
#endif
#define STREW_FETCH(op, address, value) \
  STREW_ATOMIC(fetch_##op, fetch_##op)(address, value, __ATOMIC_RELAXED, kScope)

namespace strew::detail {

// The float adds to global memory of the card that is being compiled for. docs/atomics.md gives the
// sources.
struct AmdFloatAdds {
  bool f32 = false;
  bool f64 = false;
  bool f16_pairs = false;
  bool bf16_pairs = false;
  bool shared_pairs = false;        // Shared memory adds both kinds of pair too.
  bool reach_fine_grained = false;  // Otherwise, an add to such memory silently does nothing.
};

constexpr AmdFloatAdds amd_float_adds() {
  AmdFloatAdds adds;
#if defined(__gfx942__) || defined(__gfx950__) || defined(__gfx9_4_generic__)
  adds.f32 = adds.f64 = adds.f16_pairs = adds.bf16_pairs = true;
  adds.shared_pairs = adds.reach_fine_grained = true;
#elif defined(__GFX12__)
  adds.f32 = adds.f16_pairs = adds.bf16_pairs = true;
  adds.shared_pairs = adds.reach_fine_grained = true;
#elif defined(__gfx90a__)
  adds.f32 = adds.f64 = adds.f16_pairs = true;
#elif defined(__GFX11__)
  adds.f32 = true;
#endif
  return adds;
}

template <class Model>
struct HipAtomics : DeviceAtomics<Model> {
#if __has_builtin(__scoped_atomic_fetch_add)
  static constexpr int kScope = Model::kScope == MemoryScope::block    ? __MEMORY_SCOPE_WRKGRP
                                : Model::kScope == MemoryScope::device ? __MEMORY_SCOPE_DEVICE
                                                                       : __MEMORY_SCOPE_SYSTEM;
#else
  static constexpr int kScope = Model::kScope == MemoryScope::block ? __HIP_MEMORY_SCOPE_WORKGROUP
                                : Model::kScope == MemoryScope::device ? __HIP_MEMORY_SCOPE_AGENT
                                                                       : __HIP_MEMORY_SCOPE_SYSTEM;
#endif

  // Memory beyond the device may lie across PCIe, which carries only integer add, exchange and
  // compare-exchange.
  static constexpr bool kOnDevice = Model::kScope != MemoryScope::system;

  static constexpr AmdFloatAdds kAdds = amd_float_adds();

  // A kernel cannot tell which kind of memory it has. With -munsafe-fp-atomics, the user promises
  // that none is fine-grained.
#ifdef __AMDGCN_UNSAFE_FP_ATOMICS__
  static constexpr bool kTrustsGlobalAdds = kOnDevice;
#else
  static constexpr bool kTrustsGlobalAdds = kOnDevice && kAdds.reach_fine_grained;
#endif

  template <class T>
  static constexpr bool kAddsFloats =
      kTrustsGlobalAdds && (std::is_same_v<T, float> ? kAdds.f32 : kAdds.f64);
  template <class T>
  static constexpr bool kAddsPairs =
      kTrustsGlobalAdds &&
      (std::is_same_v<T, f16> ? kAdds.f16_pairs : std::is_same_v<T, bf16> && kAdds.bf16_pairs);

  template <class Word>
  __device__ static Word load(const Word* word) {
    return STREW_ATOMIC(load_n, load)(word, __ATOMIC_RELAXED, kScope);
  }

  template <class Word>
  __device__ static void store(Word* word, Word value) {
    STREW_ATOMIC(store_n, store)(word, value, __ATOMIC_RELAXED, kScope);
  }

  template <class Word>
  __device__ static bool compare_exchange(Word* word, Word& expected, Word desired) {
#if __has_builtin(__scoped_atomic_fetch_add)
    return __scoped_atomic_compare_exchange_n(word, &expected, desired, /*weak=*/false,
                                              __ATOMIC_RELAXED, __ATOMIC_RELAXED, kScope);
#else
    return __hip_atomic_compare_exchange_strong(word, &expected, desired, __ATOMIC_RELAXED,
                                                __ATOMIC_RELAXED, kScope);
#endif
  }

// This is a macro because the builtin accepts only literal arguments.
#define STREW_FENCE(order)                                                                       \
  if constexpr (Model::kScope == MemoryScope::block) __builtin_amdgcn_fence(order, "workgroup"); \
  if constexpr (Model::kScope == MemoryScope::device) __builtin_amdgcn_fence(order, "agent");    \
  if constexpr (Model::kScope == MemoryScope::system) __builtin_amdgcn_fence(order, "")

  template <MemoryOrder Order>
  __device__ static void fence() {
    if constexpr (Order == MemoryOrder::acquire) {
      STREW_FENCE(__ATOMIC_ACQUIRE);
    } else if constexpr (Order == MemoryOrder::release) {
      STREW_FENCE(__ATOMIC_RELEASE);
    } else if constexpr (Order == MemoryOrder::acq_rel) {
      STREW_FENCE(__ATOMIC_ACQ_REL);
    } else if constexpr (Order == MemoryOrder::seq_cst) {
      STREW_FENCE(__ATOMIC_SEQ_CST);
    }
  }
#undef STREW_FENCE

  template <class T, If<sizeof(T) == 4 || sizeof(T) == 8> = 0>
  __device__ static T fetch(op::Replace, T* address, T value) {
    return bit_cast<T>(STREW_ATOMIC(exchange_n, exchange)(words(address), to_bits(value),
                                                          __ATOMIC_RELAXED, kScope));
  }

  template <class T, If<kOnDevice && is_word_integer<T>> = 0>
  __device__ static T fetch(op::And, T* address, T value) {
    return STREW_FETCH(and, address, value);
  }

  template <class T, If<kOnDevice && is_word_integer<T>> = 0>
  __device__ static T fetch(op::Or, T* address, T value) {
    return STREW_FETCH(or, address, value);
  }

  template <class T, If<kOnDevice && is_word_integer<T>> = 0>
  __device__ static T fetch(op::Xor, T* address, T value) {
    return STREW_FETCH(xor, address, value);
  }

  template <bool Largest, bool SkipsNan, class T, If<kOnDevice && is_word_integer<T>> = 0>
  __device__ static T fetch(op::Extreme<Largest, SkipsNan>, T* address, T value) {
    return Largest ? STREW_FETCH(max, address, value) : STREW_FETCH(min, address, value);
  }

  template <class T, If<is_word_integer<T>> = 0>
  __device__ static T fetch(op::Add, T* address, T value) {
    return STREW_FETCH(add, address, value);
  }

  // AMD's manuals for the Instinct cards say that an f32 add to global memory flushes subnormals.
  // LLVM takes it to keep them from the MI300 on, but the guard is cheap, so every card has it.
  template <class T, If<std::is_floating_point_v<T>> = 0>
  __device__ static bool is_exact(op::Add, T* address, T value) {
    return is_shared(address) || (kAddsFloats<T> && (std::is_same_v<T, double> ||
                                                     survives_flushing(static_cast<float>(value))));
  }

  // The compiler picks a float instruction only where it knows the address space.
  template <class T, If<std::is_floating_point_v<T>> = 0>
  __device__ static T fetch(op::Add, T* address, T value) {
    if (kAddsFloats<T> && !is_shared(address)) {
      return STREW_FETCH(add, in_space<kGlobal>(address), value);
    }
    return STREW_FETCH(add, in_space<kShared>(address), value);
  }

  // The hardware adds 16-bit floats only in pairs, and keeps their subnormals.
  template <class T, If<kAddsPairs<T>> = 0>
  __device__ static bool is_exact(op::Add, Pack<T, 2>* address, Pack<T, 2> /*value*/) {
    return kAdds.shared_pairs || !is_shared(address);
  }

  template <class T, If<kAddsPairs<T>> = 0>
  __device__ static Pack<T, 2> fetch(op::Add, Pack<T, 2>* address, Pack<T, 2> value) {
    constexpr bool kIsF16 = std::is_same_v<T, f16>;
    // The builtins take a bf16 as a short.
    using Lane = std::conditional_t<kIsF16, _Float16, short>;
    using Pair = Lane __attribute__((ext_vector_type(2)));
    auto* const pair = reinterpret_cast<Pair*>(address);
    const auto addend = bit_cast<Pair>(value);
    if constexpr (kAdds.shared_pairs) {
      if (is_shared(address)) {
        auto* const shared = in_space<kShared>(pair);
        if constexpr (kIsF16) {
          return bit_cast<Pack<T, 2>>(__builtin_amdgcn_ds_atomic_fadd_v2f16(shared, addend));
        } else {
          return bit_cast<Pack<T, 2>>(__builtin_amdgcn_ds_atomic_fadd_v2bf16(shared, addend));
        }
      }
    }
    auto* const global = in_space<kGlobal>(pair);
    if constexpr (kIsF16) {
      return bit_cast<Pack<T, 2>>(__builtin_amdgcn_global_atomic_fadd_v2f16(global, addend));
    } else {
      return bit_cast<Pack<T, 2>>(__builtin_amdgcn_global_atomic_fadd_v2bf16(global, addend));
    }
  }

 private:
  static constexpr int kGlobal = 1;
  static constexpr int kShared = 3;

  template <int Space, class T>
  __device__ static auto* in_space(T* address) {
    using Placed = __attribute__((address_space(Space))) T;
    return (Placed*)address;  // No named cast changes the address space.
  }

  __device__ static bool is_shared(const void* address) {
    return __builtin_amdgcn_is_shared(in_space<0>(address));
  }
};

// The active lanes of a wavefront, which run in step.
class HipWarp {
 public:
  using Mask = std::uint64_t;

  __device__ static HipWarp whole() { return {}; }
  __device__ static HipWarp active() { return {}; }

  // From ROCm 7 on, warpSize is not a constant, and only converts to an int.
  __device__ static unsigned width() { return static_cast<unsigned>(int{warpSize}); }
  __device__ static unsigned lane() { return __lane_id(); }

  __device__ static int count(Mask lanes) { return __builtin_popcountll(lanes); }
  __device__ static unsigned lowest(Mask lanes) {
    return static_cast<unsigned>(__builtin_ctzll(lanes));
  }

  [[nodiscard]] __device__ static Mask ballot(bool vote) { return __ballot(vote); }

  [[nodiscard]] __device__ static std::uint32_t shuffle(std::uint32_t word, unsigned from) {
    return __shfl(word, static_cast<int>(from));
  }
};

}  // namespace strew::detail

#undef STREW_FETCH
#undef STREW_ATOMIC
