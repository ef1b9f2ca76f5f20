// NVIDIA's native atomics and warp primitives, for sm_75 and later.
#pragma once

#include "strew/atomics/backends/common.h"
#include "strew/atomics/standard.h"

namespace strew::detail {

template <class Model>
struct CudaAtomics : DeviceAtomics<Model> {
  // Block scope is no cheaper than device scope, so both use device scope. The inline PTX below
  // serves those two, and not system scope.
  static constexpr bool kSystem = Model::kScope == MemoryScope::system;

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  static constexpr bool kHopper = true;
#else
  static constexpr bool kHopper = false;
#endif

  // A volatile access is relaxed at system scope, and lets the compiler see that an address is in
  // shared memory. On a contended global address it takes twice as long as an access at device
  // scope, so that scope uses PTX. The compiler barriers stop alias analysis from moving plain
  // accesses of the value's own type across the volatile one.
  template <class Word>
  __device__ static Word load(const Word* word) {
    Word value;
    if constexpr (Model::kScope == MemoryScope::device && sizeof(Word) == 4) {
      asm volatile("ld.relaxed.gpu.b32 %0, [%1];" : "=r"(value) : "l"(word) : "memory");
    } else if constexpr (Model::kScope == MemoryScope::device && sizeof(Word) == 8) {
      asm volatile("ld.relaxed.gpu.b64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
    } else {
      asm volatile("" ::: "memory");
      value = *static_cast<const volatile Word*>(word);
    }
    return value;
  }

  template <class Word>
  __device__ static void store(Word* word, Word value) {
    asm volatile("" ::: "memory");
    *static_cast<volatile Word*>(word) = value;
    asm volatile("" ::: "memory");
  }

  template <class Word>
  __device__ static bool compare_exchange(Word* word, Word& expected, Word desired) {
    const Word wanted = expected;
    expected = kSystem ? atomicCAS_system(builtin(word), wanted, desired)
                       : atomicCAS(builtin(word), wanted, desired);
    return expected == wanted;
  }

// An asm template must be a string literal, so only a macro can add the qualifiers.
#define STREW_FENCE(order)                                                                      \
  if constexpr (Model::kScope == MemoryScope::block) asm volatile(order ".cta;" ::: "memory");  \
  if constexpr (Model::kScope == MemoryScope::device) asm volatile(order ".gpu;" ::: "memory"); \
  if constexpr (kSystem) asm volatile(order ".sys;" ::: "memory")

  template <MemoryOrder Order>
  __device__ static void fence() {
#if defined(__NVCC__) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
    constexpr bool kOneWay = kHopper;
#else
    constexpr bool kOneWay = false;
#endif
    if constexpr (Order == MemoryOrder::seq_cst) {
      STREW_FENCE("fence.sc");
    } else if constexpr (kOneWay && Order == MemoryOrder::acquire) {
      STREW_FENCE("fence.acquire");
    } else if constexpr (kOneWay && Order == MemoryOrder::release) {
      STREW_FENCE("fence.release");
    } else if constexpr (Order != MemoryOrder::relaxed) {
      STREW_FENCE("fence.acq_rel");
    }
  }
#undef STREW_FENCE

  template <class T, If<sizeof(T) == 4 || sizeof(T) == 8> = 0>
  __device__ static T fetch(op::Replace, T* address, T value) {
    auto* const word = builtin(words(address));
    const Bits<T> bits = to_bits(value);
    return bit_cast<T>(kSystem ? atomicExch_system(word, bits) : atomicExch(word, bits));
  }

  template <class T, If<is_word_integer<T>> = 0>
  __device__ static T fetch(op::And, T* address, T value) {
    auto* const word = builtin(words(address));
    return static_cast<T>(kSystem ? atomicAnd_system(word, to_bits(value))
                                  : atomicAnd(word, to_bits(value)));
  }

  template <class T, If<is_word_integer<T>> = 0>
  __device__ static T fetch(op::Or, T* address, T value) {
    auto* const word = builtin(words(address));
    return static_cast<T>(kSystem ? atomicOr_system(word, to_bits(value))
                                  : atomicOr(word, to_bits(value)));
  }

  template <class T, If<is_word_integer<T>> = 0>
  __device__ static T fetch(op::Xor, T* address, T value) {
    auto* const word = builtin(words(address));
    return static_cast<T>(kSystem ? atomicXor_system(word, to_bits(value))
                                  : atomicXor(word, to_bits(value)));
  }

  template <bool Largest, bool SkipsNan, class T, If<is_word_integer<T>> = 0>
  __device__ static T fetch(op::Extreme<Largest, SkipsNan>, T* address, T value) {
    auto* const word = builtin(address);
    if constexpr (Largest) {
      return kSystem ? atomicMax_system(word, value) : atomicMax(word, value);
    } else {
      return kSystem ? atomicMin_system(word, value) : atomicMin(word, value);
    }
  }

  template <class T, If<is_word_integer<T>> = 0>
  __device__ static T fetch(op::Add, T* address, T value) {
    auto* const word = builtin(words(address));
    return static_cast<T>(kSystem ? atomicAdd_system(word, to_bits(value))
                                  : atomicAdd(word, to_bits(value)));
  }

  template <class T, If<std::is_floating_point_v<T>> = 0>
  __device__ static T fetch(op::Add, T* address, T value) {
    return kSystem ? atomicAdd_system(address, value) : atomicAdd(address, value);
  }

  __device__ static bool is_exact(op::Add, float* address, float value) {
    return __isShared(address) || survives_flushing(value);
  }

  // PTX's `red` is cheaper than `atom`, because it returns nothing. The compiler picks it for an
  // atomicAdd whose result is unused, but not in a kernel that has a fence anywhere.
  template <class T, If<!kSystem && std::is_arithmetic_v<T> && sizeof(T) >= 4> = 0>
  __device__ static void apply(op::Add add, T* address, T value) {
    if (!__isGlobal(address)) {
      fetch(add, address, value);
    } else if constexpr (std::is_same_v<T, float>) {
      asm volatile("red.global.add.f32 [%0], %1;" ::"l"(global(address)), "f"(value) : "memory");
    } else if constexpr (std::is_same_v<T, double>) {
      asm volatile("red.global.add.f64 [%0], %1;" ::"l"(global(address)), "d"(value) : "memory");
    } else if constexpr (sizeof(T) == 4) {
      asm volatile("red.global.add.u32 [%0], %1;" ::"l"(global(address)), "r"(value) : "memory");
    } else {
      asm volatile("red.global.add.u64 [%0], %1;" ::"l"(global(address)), "l"(value) : "memory");
    }
  }

  // The hardware adds 16-bit floats only in pairs, and the assembler turns a single add into a
  // loop. Adding a pair with -0 in the other lane would be faster, but could change the bits of a
  // NaN there.

  template <class T>
  static constexpr bool kAddsHalves =
      !kSystem && (std::is_same_v<T, f16> || (kHopper && std::is_same_v<T, bf16>));

// `before` and `after` are the text on either side of the element type.
#define STREW_HALVES(before, after, ...)           \
  if constexpr (std::is_same_v<T, f16>) {          \
    asm volatile(before "f16" after __VA_ARGS__);  \
  } else {                                         \
    asm volatile(before "bf16" after __VA_ARGS__); \
  }

  template <class T, If<kAddsHalves<T>> = 0>
  __device__ static T fetch(op::Add, T* address, T value) {
    std::uint16_t bits = value.bits();
    STREW_HALVES("atom.add.noftz.", " %0, [%1], %0;", : "+h"(bits) : "l"(address) : "memory")
    return T::from_bits(bits);
  }

  // Vector atomics work only on global memory, and those wider than 32 bits only from Hopper on.

  template <class T, int N, If<kAddsHalves<T>> = 0>
  __device__ static bool is_exact(op::Add, Pack<T, N>* address, Pack<T, N> /*value*/) {
    return __isGlobal(address);
  }

  template <class T, If<kAddsHalves<T>> = 0>
  __device__ static Pack<T, 2> fetch(op::Add, Pack<T, 2>* address, Pack<T, 2> value) {
    std::uint32_t bits = to_bits(value);
    STREW_HALVES("atom.global.add.noftz.",
                 "x2 %0, [%1], %0;", : "+r"(bits) : "l"(global(address)) : "memory")
    return bit_cast<Pack<T, 2>>(bits);
  }

  template <class T, If<kAddsHalves<T>> = 0>
  __device__ static void apply(op::Add, Pack<T, 2>* address, Pack<T, 2> value) {
    STREW_HALVES("red.global.add.noftz.", "x2 [%0], %1;", ::"l"(global(address)),
                 "r"(to_bits(value)) : "memory")
  }

  template <class T, If<kHopper && kAddsHalves<T>> = 0>
  __device__ static Pack<T, 4> fetch(op::Add, Pack<T, 4>* address, Pack<T, 4> value) {
    auto pairs = bit_cast<Pack<std::uint32_t, 2>>(value);
    STREW_HALVES("atom.global.add.noftz.v2.", "x2 {%0, %1}, [%2], {%0, %1};", : "+r"(pairs.at[0]),
                 "+r"(pairs.at[1]) : "l"(global(address)) : "memory")
    return bit_cast<Pack<T, 4>>(pairs);
  }

  template <class T, If<kHopper && kAddsHalves<T>> = 0>
  __device__ static void apply(op::Add, Pack<T, 4>* address, Pack<T, 4> value) {
    const auto pairs = bit_cast<Pack<std::uint32_t, 2>>(value);
    STREW_HALVES("red.global.add.noftz.v2.", "x2 [%0], {%1, %2};", ::"l"(global(address)),
                 "r"(pairs.at[0]), "r"(pairs.at[1]) : "memory")
  }
#undef STREW_HALVES

  template <int N>
  static constexpr bool kAddsFloats = kHopper && !kSystem && N <= 4;

  template <int N, If<kAddsFloats<N>> = 0>
  __device__ static bool is_exact(op::Add, Pack<float, N>* address, Pack<float, N> value) {
    bool exact = __isGlobal(address);
    for (const float lane : value.at) exact &= survives_flushing(lane);
    return exact;
  }

  template <int N, If<kAddsFloats<N>> = 0>
  __device__ static Pack<float, N> fetch(op::Add, Pack<float, N>* address, Pack<float, N> v) {
    if constexpr (N == 2) {
      asm volatile("atom.global.add.v2.f32 {%0, %1}, [%2], {%0, %1};"
                   : "+f"(v.at[0]), "+f"(v.at[1])
                   : "l"(global(address))
                   : "memory");
    } else {
      asm volatile("atom.global.add.v4.f32 {%0, %1, %2, %3}, [%4], {%0, %1, %2, %3};"
                   : "+f"(v.at[0]), "+f"(v.at[1]), "+f"(v.at[2]), "+f"(v.at[3])
                   : "l"(global(address))
                   : "memory");
    }
    return v;
  }

  template <int N, If<kAddsFloats<N>> = 0>
  __device__ static void apply(op::Add, Pack<float, N>* address, Pack<float, N> v) {
    if constexpr (N == 2) {
      asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(global(address)), "f"(v.at[0]),
                   "f"(v.at[1])
                   : "memory");
    } else {
      asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(global(address)),
                   "f"(v.at[0]), "f"(v.at[1]), "f"(v.at[2]), "f"(v.at[3])
                   : "memory");
    }
  }

 private:
  __device__ static std::size_t global(const void* address) {
    return __cvta_generic_to_global(address);
  }

  // CUDA declares its 64-bit atomics on `long long`, which int64_t is not.
  template <class T>
  __device__ static auto* builtin(T* address) {
    using Long = std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>;
    return reinterpret_cast<std::conditional_t<sizeof(T) == 8, Long, T>*>(address);
  }
};

// A subset of a warp's lanes. All of them must make each call together.
class CudaWarp {
 public:
  using Mask = std::uint32_t;

  __device__ static CudaWarp whole() { return CudaWarp(~Mask{0}); }
  __device__ static CudaWarp active() { return CudaWarp(__activemask()); }

  __device__ static constexpr unsigned width() { return 32; }
  __device__ static unsigned lane() {
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
  }

  __device__ static int count(Mask lanes) { return __popc(lanes); }
  __device__ static unsigned lowest(Mask lanes) {
    return static_cast<unsigned>(__ffs(static_cast<int>(lanes)) - 1);
  }

  [[nodiscard]] __device__ Mask ballot(bool vote) const { return __ballot_sync(lanes_, vote); }

  [[nodiscard]] __device__ std::uint32_t shuffle(std::uint32_t word, unsigned from) const {
    return __shfl_sync(lanes_, word, static_cast<int>(from));
  }

  // Returns the mask of the lanes that hold the same key as this one.
  template <class Key>
  [[nodiscard]] __device__ Mask match(Key key) const {
    return __match_any_sync(lanes_, key);
  }

 private:
  __device__ explicit CudaWarp(Mask lanes) : lanes_(lanes) {}
  Mask lanes_;
};

}  // namespace strew::detail
