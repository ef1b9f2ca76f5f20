// kernels/common/even_bins.h on vectors. Included once for each target.
#if defined(STREW_KERNELS_CPU_SIMD_EVEN_BINS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_EVEN_BINS_INL_H_
#undef STREW_KERNELS_CPU_SIMD_EVEN_BINS_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_EVEN_BINS_INL_H_
#endif

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/common/slot_maps.h"
#include "strew/kernels/cpu/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

template <class Doubles>
HWY_INLINE Doubles round_to(Precision precision, Doubles x) {
  const hn::DFromV<Doubles> d;
  const hn::RebindToUnsigned<decltype(d)> d_bits;
  const auto power = hn::And(x, hn::BitCast(d, hn::Set(d_bits, Precision::kExponentBits)));
  const auto shift = hn::Mul(hn::Max(power, hn::Set(d, double{precision.least_normal})),
                             hn::Set(d, double{precision.lift}));
  return hn::Sub(hn::Add(x, shift), shift);
}

// EvenBins::bin_by_scaling, a vector at a time. Returns how many samples it binned.
template <bool Plain, class T>
std::int64_t bin_vectors(const EvenBins bins, const T* samples, std::int64_t count, Slot* slots) {
  using Edge = std::conditional_t<Plain, EdgeOf<T>, double>;
  const hn::ScalableTag<double> d;
  const hn::Rebind<Wide<T>, decltype(d)> d_sample;
  const hn::Rebind<Edge, decltype(d)> d_edge;
  const hn::Rebind<Slot, decltype(d)> d_slot;
  const hn::RebindToUnsigned<decltype(d)> d_bits;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  const auto low = hn::Set(d, bins.low);
  const auto rounder = hn::Set(d, EvenBins::kRounder);
  const auto bottom = hn::Set(d_edge, static_cast<Edge>(Plain ? bins.low : bins.kept(bins.low)));
  const auto top = hn::Set(d_edge, static_cast<Edge>(Plain ? bins.high : bins.kept(bins.high)));

  std::int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    prefetch_stream(samples + i);
    const auto loaded = load_wide(d_sample, samples + i);
    const auto wide = convert(d, loaded);
    const auto rounded = hn::MulAdd(hn::Sub(wide, low), hn::Set(d, bins.scale), rounder);
    auto edge = hn::Mul(hn::Sub(rounded, rounder), hn::Set(d, bins.step));
    if constexpr (Plain) {
      edge = hn::Add(edge, low);
    } else {
      // Bins that are not crowded are few enough for their numbers to need no rounding.
      edge = hn::Add(round_to(bins.arithmetic, edge), low);
      edge = round_to(bins.kept, round_to(bins.arithmetic, edge));
    }

    // A mask as a vector is all ones, or minus one, in each lane where it holds.
    const auto as_slots = [&](auto mask) HWY_ATTR {
      const auto ones = hn::VecFromMask(d_edge, mask);
      if constexpr (sizeof(Edge) == sizeof(Slot)) {
        return hn::BitCast(d_slot, ones);
      } else {
        return hn::TruncateTo(d_slot, hn::BitCast(d_bits, ones));
      }
    };
    const auto sample = convert(d_edge, loaded);
    const auto below = as_slots(hn::Lt(sample, convert(d_edge, edge)));
    const auto covered = as_slots(hn::And(hn::Ge(sample, bottom), hn::Le(sample, top)));
    const auto nearest = hn::TruncateTo(d_slot, hn::BitCast(d_bits, rounded));
    const auto found = hn::Min(hn::Add(nearest, below), hn::Set(d_slot, bins.count - 1));
    hn::StoreU(hn::BitwiseIfThenElse(covered, found, hn::Set(d_slot, bins.count)), d_slot,
               slots + i);
  }
  return i;
}

// How far, in bins, a sample that is scaled in f32 may lie on the wrong side of its edge. Rounding
// the edge and `low` each cost half of a float's spacing, and scaling rounds three times.
inline double f32_margin(const EvenBins& bins) {
  const double largest = std::max(std::abs(bins.low), std::abs(bins.high));
  if (largest < 0x1p-100 || largest > 0x1p100) return HUGE_VAL;  // Near underflow or overflow.
  return 0x1p-22 * (largest * bins.scale + bins.count + 1) + (bins.plain ? 0 : bins.slack);
}

// The same in f32, with twice the lanes and no edges. A vector with a sample inside the margin is
// binned again. It stops early if those are common.
template <bool Plain, class T>
std::int64_t bin_vectors_in_f32(const EvenBins bins, const T* samples, std::int64_t count,
                                Slot* slots) {
  constexpr double kWidestMargin = 1.0 / 256;
  constexpr int kMostMisses = 16;
  const double margin = f32_margin(bins);
  if (margin > kWidestMargin) return 0;

  const hn::ScalableTag<float> d;
  const hn::RebindToUnsigned<decltype(d)> d_slot;
  const hn::RebindToSigned<decltype(d)> d_signed;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  const auto all = [d](double number) HWY_ATTR { return hn::Set(d, static_cast<float>(number)); };
  const auto low = all(bins.low);
  const auto scale = all(bins.scale);
  const auto below = all(-0.5);
  const auto above = all(bins.count + 0.5);
  const auto reach = all(0.5 - margin);
  // Zero is a common sample and a common edge, so it is put in the middle of its bin.
  const auto zero_place = all(bins.bin(0.0F) + 0.5);

  std::int64_t i = 0;
  for (int misses = 0; i + lanes <= count && misses < kMostMisses; i += lanes) {
    prefetch_stream(samples + i);
    const auto sample = load_wide(d, samples + i);
    auto place = hn::Mul(hn::Sub(sample, low), scale);
    place = hn::Min(hn::IfThenElse(hn::Gt(place, below), place, below), above);  // NaN is below.
    place = hn::IfThenElse(hn::Eq(sample, hn::Zero(d)), zero_place, place);
    const auto bin = hn::Floor(place);
    const auto off_centre = hn::Abs(hn::Add(hn::Sub(place, bin), below));
    if (HWY_LIKELY(hn::AllTrue(d, hn::Lt(off_centre, reach)))) {
      // Unsigned, -1 is above every bin.
      const auto found = hn::BitCast(d_slot, hn::ConvertInRangeTo(d_signed, bin));
      hn::StoreU(hn::Min(found, hn::Set(d_slot, bins.count)), d_slot, slots + i);
    } else {
      bin_vectors<Plain>(bins, samples + i, lanes, slots + i);
      ++misses;
    }
  }
  return i;
}

template <bool Plain, class T>
std::int64_t bin_most(const EvenBins& bins, const T* samples, std::int64_t count, Slot* slots) {
  std::int64_t i = 0;
  if constexpr (std::is_same_v<EdgeOf<T>, float>)
    i = bin_vectors_in_f32<Plain>(bins, samples, count, slots);
  return i + bin_vectors<Plain>(bins, samples + i, count - i, slots + i);
}

template <class T>
void bin_samples(const EvenBins& bins, const T* samples, std::int64_t count, Slot* slots) {
  std::int64_t i = 0;
  if (!bins.crowded) {
    i = bins.plain ? bin_most<true>(bins, samples, count, slots)
                   : bin_most<false>(bins, samples, count, slots);
  }
  for (; i < count; ++i) slots[i] = bins.bin(EdgeOf<T>(samples[i]));
}

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
