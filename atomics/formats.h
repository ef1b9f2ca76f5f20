// The float formats narrower than f32. They are storage types, and arithmetic on them is in f32.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/convert.h"
#include "strew/atomics/standard.h"
#include "strew/atomics/stored_as.h"

namespace strew {
namespace detail {

enum class Format : std::uint8_t { f16, bf16, f8e4m3, f8e5m2, f8e4m3fnuz, f8e5m2fnuz };

STREW_INLINE constexpr strew_detail_format layout_of(Format format) {
  switch (format) {
    case Format::f16: return STREW_DETAIL_F16;
    case Format::bf16: return STREW_DETAIL_BF16;
    case Format::f8e4m3: return STREW_DETAIL_F8E4M3;
    case Format::f8e5m2: return STREW_DETAIL_F8E5M2;
    case Format::f8e4m3fnuz: return STREW_DETAIL_F8E4M3FNUZ;
    case Format::f8e5m2fnuz: break;
  }
  return STREW_DETAIL_F8E5M2FNUZ;
}

// These three use a conversion instruction where one gives the same result as convert.h.
template <Format F>
STREW_INLINE float decode(std::uint16_t bits) {
  if constexpr (F == Format::bf16) return bit_cast<float>(std::uint32_t{bits} << 16);
#ifdef __CUDA_ARCH__
  if constexpr (F == Format::f16) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
  if constexpr (F == Format::f8e5m2)
    return decode<Format::f16>(static_cast<std::uint16_t>(bits << 8));
  if constexpr (F == Format::f8e4m3 && __CUDA_ARCH__ >= 890) {
    std::uint32_t halves;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(bits));
    return decode<Format::f16>(static_cast<std::uint16_t>(halves));
  }
#endif
  return strew_detail_to_f32(bits, layout_of(F));
}

template <Format F>
STREW_INLINE std::uint16_t encode(float value) {
#ifdef __CUDA_ARCH__
  [[maybe_unused]] std::uint16_t bits;
  if constexpr (F == Format::f16) {
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }
  if constexpr (F == Format::bf16 && __CUDA_ARCH__ >= 800) {
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
  }
  // The fp8 instructions always saturate. On overflow, adding one to the largest finite value's
  // bits gives infinity or NaN.
  if constexpr (F == Format::f8e4m3 && __CUDA_ARCH__ >= 890) {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, 0f00000000, %1;" : "=h"(bits) : "f"(value));
    return bits + (fabsf(value) > 464);
  }
  if constexpr (F == Format::f8e5m2 && __CUDA_ARCH__ >= 890) {
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, 0f00000000, %1;" : "=h"(bits) : "f"(value));
    return bits + (fabsf(value) >= 61440);
  }
#endif
  return static_cast<std::uint16_t>(strew_detail_from_f32(value, layout_of(F), false));
}

template <Format F>
STREW_INLINE std::uint16_t encode(double value) {
#ifdef __CUDA_ARCH__
  [[maybe_unused]] std::uint16_t bits;
  if constexpr (F == Format::f16) {
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(value));
    return bits;
  }
  if constexpr (F == Format::bf16 && __CUDA_ARCH__ >= 900) {
    asm("cvt.rn.bf16.f64 %0, %1;" : "=h"(bits) : "d"(value));
    return bits;
  }
#endif
  return static_cast<std::uint16_t>(strew_detail_from_f64(value, layout_of(F), false));
}

// These two are casts that keep subnormals, even in a program that flushes them to zero.
STREW_INLINE double to_f64(float value) {
#ifdef __CUDA_ARCH__
  double wide;
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
  return wide;
#else
  const std::uint32_t bits = to_bits(value);
  const std::uint32_t magnitude = bits & 0x7FFFFFFFU;
  if (__builtin_expect(magnitude - 1 >= 0x7FFFFFU, 1)) return value;
  return magnitude * (bits == magnitude ? 0x1p-149 : -0x1p-149);
#endif
}

STREW_INLINE float to_f32(double value) {
#ifdef __CUDA_ARCH__
  float narrow;
  asm("cvt.rn.f32.f64 %0, %1;" : "=f"(narrow) : "d"(value));
  return narrow;
#else
  const bool is_tiny = to_bits(value) << 1 < to_bits(0x1p-126) << 1;
  if (__builtin_expect(!is_tiny, 1)) return static_cast<float>(value);
  return bit_cast<float>(strew_detail_from_f64(value, STREW_DETAIL_F32, false));
#endif
}

// Converts exactly below 2^53. Above that, the low bits are replaced by one sticky bit, so that a
// later rounding to a narrower format is still correct.
template <class Integer>
STREW_INLINE double to_double_for_rounding(Integer value) {
  constexpr double kExact = 0x1p53;
  const auto rounded = static_cast<double>(value);
  if constexpr (sizeof(Integer) == 8) {
    constexpr Integer kLow = 0xFFF;
    if ((rounded >= kExact || rounded <= -kExact) && (value & kLow) != 0) {
      return static_cast<double>((value & ~kLow) | 0x800);
    }
  }
  return rounded;
}

// Conversions round once, to nearest even, and keep subnormals. Overflow gives infinity, or NaN in
// a format that has none.
template <Format F>
class NarrowFloat {
 public:
  using Storage = UnsignedOfSize<(layout_of(F).exponent_bits + layout_of(F).mantissa_bits + 1) / 8>;

  // The default constructor is trivial, so that arrays of this type can be in GPU shared memory.
  NarrowFloat() = default;
  STREW_INLINE explicit NarrowFloat(float value) : bits_(static_cast<Storage>(encode<F>(value))) {}
  STREW_INLINE explicit NarrowFloat(double value) : bits_(static_cast<Storage>(encode<F>(value))) {}
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  STREW_INLINE explicit NarrowFloat(Integer value) : NarrowFloat(to_double_for_rounding(value)) {}

  // Like the constructors, but overflow and infinity give the largest finite value.
  STREW_INLINE static NarrowFloat saturated(float value) {
    return from_bits(static_cast<Storage>(strew_detail_from_f32(value, layout_of(F), true)));
  }
  STREW_INLINE static NarrowFloat saturated(double value) {
    return from_bits(static_cast<Storage>(strew_detail_from_f64(value, layout_of(F), true)));
  }

  STREW_INLINE static NarrowFloat from_bits(Storage bits) { return bit_cast<NarrowFloat>(bits); }
  [[nodiscard]] STREW_INLINE Storage bits() const { return bits_; }

  STREW_INLINE explicit operator float() const { return decode<F>(bits_); }
  STREW_INLINE explicit operator double() const {
    // Only a bf16 can be subnormal as an f32.
    return F == Format::bf16 ? to_f64(decode<F>(bits_)) : decode<F>(bits_);
  }

 private:
  Storage bits_;
};

template <class T>
inline constexpr bool is_narrow_float = false;
template <Format F>
inline constexpr bool is_narrow_float<NarrowFloat<F>> = true;

template <class T>
inline constexpr bool is_float =
    is_narrow_float<T> || std::is_same_v<T, float> || std::is_same_v<T, double>;

STREW_INLINE constexpr strew_detail_format layout_of(const double* /*type*/) {
  return STREW_DETAIL_F64;
}
STREW_INLINE constexpr strew_detail_format layout_of(const float* /*type*/) {
  return STREW_DETAIL_F32;
}
template <Format F>
STREW_INLINE constexpr strew_detail_format layout_of(const NarrowFloat<F>* /*type*/) {
  return layout_of(F);
}

// The type in which arithmetic on T is done.
template <class T>
using Wide = std::conditional_t<is_narrow_float<T>, float, T>;

}  // namespace detail

using f16 = detail::NarrowFloat<detail::Format::f16>;
using bf16 = detail::NarrowFloat<detail::Format::bf16>;
using f8e4m3 = detail::NarrowFloat<detail::Format::f8e4m3>;  // OCP's e4m3fn.
using f8e5m2 = detail::NarrowFloat<detail::Format::f8e5m2>;
using f8e4m3fnuz = detail::NarrowFloat<detail::Format::f8e4m3fnuz>;
using f8e5m2fnuz = detail::NarrowFloat<detail::Format::f8e5m2fnuz>;

}  // namespace strew
