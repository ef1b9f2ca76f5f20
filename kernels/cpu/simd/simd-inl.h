// Strew's formats and operations on Highway's vectors. Included once for each target.
#if defined(STREW_KERNELS_CPU_SIMD_SIMD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_SIMD_INL_H_
#undef STREW_KERNELS_CPU_SIMD_SIMD_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_SIMD_INL_H_
#endif

#include "hwy/highway.h"

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/formats.h"
#include "strew/atomics/operations.h"
#include "strew/kernels/cpu/primitives/prefetch.h"

// Only CPUs without AVX2 run this target, whose emulated operations take longest to unroll. It is
// compiled last, so the pragma reaches no other.
#if HWY_TARGET == HWY_SSE2 && HWY_COMPILER_GCC_ACTUAL >= 1200 && (HWY_TARGETS & HWY_AVX2)
#pragma GCC optimize("O2")
#endif

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Hardware prefetchers stop at each page, and idle while another array is being worked on. Call
// this for every line of a stream: prefetching only some lines confuses them, and is slower than
// none.
HWY_INLINE void prefetch_stream(const void* address, std::int64_t offset = 0) {
  prefetch_at(address, kStreamAhead + offset);
}

// Elsewhere Highway emulates f16 conversions, and does not keep every NaN.
inline constexpr bool kConvertsF16 = HWY_TARGET <= HWY_AVX2 || HWY_TARGET_IS_NEON;

// A value conversion between lane types of any two sizes.
template <class D, class V>
HWY_INLINE hn::Vec<D> convert(D d, V v) {
  using To = hn::TFromD<D>;
  using From = hn::TFromV<V>;
  if constexpr (std::is_same_v<To, From>) {
    return v;
  } else if constexpr (sizeof(To) > sizeof(From)) {
    return hn::PromoteTo(d, v);
  } else if constexpr (sizeof(To) < sizeof(From)) {
    return hn::DemoteTo(d, v);
  } else {
    return hn::ConvertTo(d, v);
  }
}

// Loads values of type T into lanes of Wide<T>, or floats into lanes of double.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_wide(D d, const T* values) {
  if constexpr (!is_narrow_float<T>) {
    return convert(d, hn::LoadU(hn::Rebind<T, D>(), values));
  } else if constexpr (!kConvertsF16 && !std::is_same_v<T, bf16>) {
    float lanes[hn::MaxLanes(d)];
    for (std::size_t i = 0; i < hn::Lanes(d); ++i) lanes[i] = static_cast<float>(values[i]);
    return hn::LoadU(d, lanes);
  } else {
    const hn::Rebind<Bits<T>, D> d_bits;
    const hn::Rebind<std::uint16_t, D> d16;
    const auto bits = hn::LoadU(d_bits, reinterpret_cast<const Bits<T>*>(values));
    const auto from_f16 = [d](auto halves) HWY_ATTR {
      return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), halves));
    };
    if constexpr (std::is_same_v<T, bf16>) {
      return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), bits)));
    } else if constexpr (std::is_same_v<T, f16>) {
      return from_f16(bits);
    } else if constexpr (std::is_same_v<T, f8e5m2>) {
      return from_f16(hn::ShiftLeft<8>(hn::PromoteTo(d16, bits)));
    } else {
      // With its fields lined up, e4m3 reads as an f16 that is 2^8 too small, but for its NaN.
      static_assert(std::is_same_v<T, f8e4m3>);
      const auto extended =
          hn::PromoteTo(hn::RebindToSigned<decltype(d16)>(),
                        hn::BitCast(hn::RebindToSigned<decltype(d_bits)>(), bits));
      const auto fields = hn::ShiftLeft<7>(hn::BitCast(d16, extended));
      // The exponent's top bit holds a copy of the sign. Only a NaN's magnitude carries into it.
      const auto carried = hn::Add(fields, hn::Set(d16, 1 << 7));
      const auto half = hn::Xor(fields, hn::And(carried, hn::Set(d16, 1 << 14)));
      return hn::Mul(from_f16(half), hn::Set(d, 256.0F));
    }
  }
}

// Loads floats of any format into lanes of double.
template <class D, class T>
HWY_INLINE hn::Vec<D> load_doubles(D d, const T* values) {
  return convert(d, load_wide(hn::Rebind<Wide<T>, D>(), values));
}

// The bit patterns of f32 lanes rounded to a narrow format, as convert.h would give them. Highway's
// own conversions lack fp8, and for bf16 may use an instruction that flushes subnormals.
template <Format F, class V>
HWY_INLINE auto encode_lanes(NarrowFloat<F> /*format*/, V v) {
  constexpr strew_detail_format kTo = layout_of(F);
  static_assert(kTo.specials != STREW_DETAIL_FNUZ);
  constexpr int kDropped = 23 - kTo.mantissa_bits;
  constexpr std::uint32_t kRebias = (127 - kTo.bias) << 23;
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> du;
  const auto all = [du](std::uint64_t bits)
                       HWY_ATTR { return hn::Set(du, static_cast<std::uint32_t>(bits)); };

  const auto magnitude = hn::BitCast(du, hn::Abs(v));
  const auto odd = hn::And(hn::ShiftRight<kDropped>(magnitude), all(1));
  const auto nudged = hn::Add(hn::Add(magnitude, all((1U << (kDropped - 1)) - 1 - kRebias)), odd);
  auto result = hn::ShiftRight<kDropped>(nudged);
  if constexpr (kRebias != 0) {
    // Adding a float whose ulp is the smallest subnormal rounds the value to a multiple of that.
    const auto rounder = all(kRebias + ((kDropped + 1U) << 23));
    const auto subnormal =
        hn::Sub(hn::BitCast(du, hn::Add(hn::Abs(v), hn::BitCast(d, rounder))), rounder);
    result = hn::IfThenElse(hn::Lt(magnitude, all(kRebias + (1U << 23))), subnormal,
                            hn::Min(result, all(strew_detail_largest_finite(kTo) + 1)));
  }
  result = hn::IfThenElse(hn::RebindMask(du, hn::IsNaN(v)), all(strew_detail_nan(kTo)), result);
  const auto sign = hn::Xor(hn::BitCast(du, v), magnitude);
  return hn::Or(result, hn::ShiftRight<31 - kTo.exponent_bits - kTo.mantissa_bits>(sign));
}

// A double reaches a narrow float through f32, which would round it twice. So it is first rounded
// to odd, to 13 bits: two more than any narrow format has, and few enough for f32 to hold even
// among bf16's subnormals.
template <class T, class Doubles>
HWY_INLINE Doubles ready_for_rounding(Doubles v) {
  if constexpr (is_narrow_float<T>) {
    const hn::DFromV<Doubles> d;
    const hn::RebindToUnsigned<decltype(d)> d_bits;
    const auto dropped = hn::Set(d_bits, (std::uint64_t{1} << 40) - 1);
    const auto bits = hn::BitCast(d_bits, v);
    const auto sticky = hn::Add(hn::And(bits, dropped), dropped);
    v = hn::BitCast(d, hn::AndNot(dropped, hn::Or(bits, sticky)));
  }
  return v;
}

// Rounds lanes of Wide<T> to T, and stores them.
template <class D, class T>
HWY_INLINE void store_narrow(hn::Vec<D> v, D d, T* values) {
  if constexpr (!is_narrow_float<T>) {
    hn::StoreU(v, d, values);
  } else {
    const hn::Rebind<Bits<T>, D> d_bits;
    auto* const bits = reinterpret_cast<Bits<T>*>(values);
    if constexpr (std::is_same_v<T, f16> && kConvertsF16) {
      hn::StoreU(hn::BitCast(d_bits, hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), v)), d_bits,
                 bits);
    } else {
      hn::StoreU(hn::TruncateTo(d_bits, encode_lanes(T(), v)), d_bits, bits);
    }
  }
}

// Rounds lanes of double to floats of any format, once, and stores them.
template <class D, class T>
HWY_INLINE void store_doubles(hn::Vec<D> v, D /*d*/, T* values) {
  const hn::Rebind<Wide<T>, D> d_wide;
  store_narrow(convert(d_wide, ready_for_rounding<T>(v)), d_wide, values);
}

template <class V>
HWY_INLINE V combine_lanes(op::Add /*op*/, V a, V b) {
  return hn::Add(a, b);
}

template <class V>
HWY_INLINE V combine_lanes(op::Mul /*op*/, V a, V b) {
  return hn::Mul(a, b);
}

template <bool Largest, class V>
HWY_INLINE V combine_lanes(op::Extreme<Largest> /*op*/, V a, V b) {
  const V ordered = Largest ? hn::Max(a, b) : hn::Min(a, b);
  if constexpr (std::is_integral_v<hn::TFromV<V>>) {
    return ordered;
  } else {
    // Equal lanes differ at most in the sign of a zero.
    const V tied = Largest ? hn::And(a, b) : hn::Or(a, b);
    return hn::IfThenElse(hn::IsEitherNaN(a, b), hn::NaN(hn::DFromV<V>()),
                          hn::IfThenElse(hn::Eq(a, b), tied, ordered));
  }
}

// Calls body(tag, offset) over [0, count): whole vectors, then 16 bytes at a time, then single
// lanes. Masked tails would be slower for narrow rows, whose next update reloads what was stored.
template <class Lane, class Body>
HWY_INLINE void for_each_vector(std::int64_t count, const Body& body) {
  std::int64_t i = 0;
  const auto sweep = [&](auto d) HWY_ATTR {
    const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
    for (const std::int64_t end = count & -lanes; i < end; i += lanes) body(d, i);
  };
  sweep(hn::ScalableTag<Lane>());
  if (i == count) return;
  if constexpr (HWY_MAX_BYTES > 16) sweep(hn::CappedTag<Lane, 16 / sizeof(Lane)>());
  sweep(hn::CappedTag<Lane, 1>());
}

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
