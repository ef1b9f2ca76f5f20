// AMD's native atomics, and primitives for wavefronts of 32 or 64 lanes.
#pragma once

#include <hip/hip_runtime.h>

#include "strew/atomics/backends/common.h"
#include "strew/atomics/standard.h"

namespace strew::detail {

template <class Model>
struct HipAtomics : DeviceAtomics<Model> {
  static constexpr int kScope = Model::kScope == MemoryScope::block ? __HIP_MEMORY_SCOPE_WORKGROUP
                                : Model::kScope == MemoryScope::device ? __HIP_MEMORY_SCOPE_AGENT
                                                                       : __HIP_MEMORY_SCOPE_SYSTEM;

  // Memory beyond the device may lie across PCIe, which carries only integer add, exchange and
  // compare-exchange.
  static constexpr bool kOnDevice = Model::kScope != MemoryScope::system;

  // On fine-grained memory a hardware float add silently does nothing, and a kernel cannot tell
  // which kind of memory it has. With -munsafe-fp-atomics, the user promises that none is
  // fine-grained.
#if defined(__AMDGCN_UNSAFE_FP_ATOMICS__) && defined(__gfx90a__)
  static constexpr bool kAddsGlobalFloats = kOnDevice;
#else
  static constexpr bool kAddsGlobalFloats = false;
#endif

  template <class Word>
  __device__ static Word load(const Word* word) {
    return __hip_atomic_load(word, __ATOMIC_RELAXED, kScope);
  }

  template <class Word>
  __device__ static void store(Word* word, Word value) {
    __hip_atomic_store(word, value, __ATOMIC_RELAXED, kScope);
  }

  template <class Word>
  __device__ static bool compare_exchange(Word* word, Word& expected, Word desired) {
    return __hip_atomic_compare_exchange_strong(word, &expected, desired, __ATOMIC_RELAXED,
                                                __ATOMIC_RELAXED, kScope);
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
    return bit_cast<T>(
        __hip_atomic_exchange(words(address), to_bits(value), __ATOMIC_RELAXED, kScope));
  }

  template <class T, If<kOnDevice && is_word_integer<T>> = 0>
  __device__ static T fetch(op::And, T* address, T value) {
    return __hip_atomic_fetch_and(address, value, __ATOMIC_RELAXED, kScope);
  }

  template <class T, If<kOnDevice && is_word_integer<T>> = 0>
  __device__ static T fetch(op::Or, T* address, T value) {
    return __hip_atomic_fetch_or(address, value, __ATOMIC_RELAXED, kScope);
  }

  template <class T, If<kOnDevice && is_word_integer<T>> = 0>
  __device__ static T fetch(op::Xor, T* address, T value) {
    return __hip_atomic_fetch_xor(address, value, __ATOMIC_RELAXED, kScope);
  }

  template <bool Largest, bool SkipsNan, class T, If<kOnDevice && is_word_integer<T>> = 0>
  __device__ static T fetch(op::Extreme<Largest, SkipsNan>, T* address, T value) {
    return Largest ? __hip_atomic_fetch_max(address, value, __ATOMIC_RELAXED, kScope)
                   : __hip_atomic_fetch_min(address, value, __ATOMIC_RELAXED, kScope);
  }

  template <class T, If<is_word_integer<T>> = 0>
  __device__ static T fetch(op::Add, T* address, T value) {
    return __hip_atomic_fetch_add(address, value, __ATOMIC_RELAXED, kScope);
  }

  // Adds to shared memory are always safe, and keep subnormals.
  template <class T, If<std::is_floating_point_v<T>> = 0>
  __device__ static bool is_exact(op::Add, T* address, T value) {
    return is_shared(address) ||
           (kAddsGlobalFloats &&
            (std::is_same_v<T, double> || survives_flushing(static_cast<float>(value))));
  }

  // The compiler picks a float instruction only where it knows the address space.
  template <class T, If<std::is_floating_point_v<T>> = 0>
  __device__ static T fetch(op::Add, T* address, T value) {
    if (kAddsGlobalFloats && !is_shared(address)) {
      return __hip_atomic_fetch_add(in_space<kGlobal>(address), value, __ATOMIC_RELAXED, kScope);
    }
    return __hip_atomic_fetch_add(in_space<kShared>(address), value, __ATOMIC_RELAXED, kScope);
  }

#if defined(__AMDGCN_UNSAFE_FP_ATOMICS__) && defined(__gfx90a__)
  template <class T, If<kAddsGlobalFloats && std::is_same_v<T, f16>> = 0>
  __device__ static bool is_exact(op::Add, Pack<T, 2>* address, Pack<T, 2> /*value*/) {
    return !is_shared(address);
  }

  template <class T, If<kAddsGlobalFloats && std::is_same_v<T, f16>> = 0>
  __device__ static Pack<T, 2> fetch(op::Add, Pack<T, 2>* address, Pack<T, 2> value) {
    using Pair = _Float16 __attribute__((ext_vector_type(2)));
    return bit_cast<Pack<T, 2>>(__builtin_amdgcn_global_atomic_fadd_v2f16(
        in_space<kGlobal>(reinterpret_cast<Pair*>(address)), bit_cast<Pair>(value)));
  }
#endif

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

  __device__ static unsigned width() { return warpSize; }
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
