// kernels/common/exact/estimate.h on vectors, for a few columns of one segment. Included once for
// each target.
#if defined(STREW_KERNELS_CPU_SIMD_ESTIMATES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef STREW_KERNELS_CPU_SIMD_ESTIMATES_INL_H_
#undef STREW_KERNELS_CPU_SIMD_ESTIMATES_INL_H_
#else
#define STREW_KERNELS_CPU_SIMD_ESTIMATES_INL_H_
#endif

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "strew/kernels/cpu/exact/round_or_recompute.h"
#include "strew/kernels/cpu/simd/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {

template <class V>
HWY_INLINE V error_of_sum(V a, V b, V sum) {
  const V b_part = hn::Sub(sum, a);
  return hn::Add(hn::Add(a, hn::Sub(b_part, sum)), hn::Sub(b, b_part));
}

// Overflow is NaN in e4m3, and a NaN result must have the same bits whatever the sum's sign.
template <class Out, class D>
HWY_INLINE hn::Vec<D> unsign_overflow(D d, hn::Vec<D> sum) {
  if constexpr (std::is_same_v<Out, f8e4m3>)
    sum = hn::IfThenElse(hn::Lt(sum, hn::Set(d, -464)), hn::Abs(sum), sum);
  return sum;
}

// Stores a value that rounds to the same Out as high - excess would. Rounding to odd
// avoids the error of double rounding.
template <class Out, bool HasExcess, class D>
HWY_INLINE void store_for_rounding(D d, hn::Vec<D> high, hn::Vec<D> excess, Wide<Out>* to) {
  const hn::RebindToUnsigned<D> du;
  auto sum = HasExcess ? hn::Sub(high, excess) : high;
  if constexpr (HasExcess && !std::is_same_v<Out, double>) {
    const auto could_tie =
        hn::Eq(hn::ShiftLeft<64 - kBitsBelowTies>(hn::BitCast(du, sum)), hn::Zero(du));
    if (HWY_UNLIKELY(
            !hn::AllFalse(d, hn::And(hn::RebindMask(d, could_tie), hn::Ne(excess, hn::Zero(d)))))) {
      const auto error = error_of_sum(high, hn::Neg(excess), sum);
      const auto overshot = hn::ShiftRight<63>(hn::BitCast(du, hn::Xor(sum, error)));
      const auto odd = hn::Or(hn::Sub(hn::BitCast(du, sum), overshot), hn::Set(du, 1));
      sum = hn::IfThenElse(hn::Eq(error, hn::Zero(d)), sum, hn::BitCast(d, odd));
    }
  }
  const hn::Rebind<Wide<Out>, D> d_out;
  hn::StoreU(convert(d_out, unsign_overflow<Out>(d, ready_for_rounding<Out>(sum))), d_out, to);
}

// A tie, which is halfway between two f32, has 25 bits. Multiplying one by a count below this limit
// is exact in f64.
inline constexpr std::int64_t kDivisorLimit = std::int64_t{1} << kBitsBelowTies;

// Replaces an exact sum, high - excess, by parts that round as its mean does to f32 or narrower.
// The quotient of one f64 lands on a tie only if the mean is that tie. If the sum needs both parts,
// the quotient may be a few ulps off, so near a tie the remainder says on which side the mean lies.
template <bool HasExcess, class D>
HWY_INLINE void divide_for_rounding(D d, double count, hn::Vec<D>& high, hn::Vec<D>& excess) {
  const auto divisor = hn::Set(d, count);
  const auto sum = HasExcess ? hn::Sub(high, excess) : high;
  const auto quotient = hn::Div(sum, divisor);
  if constexpr (HasExcess) {
    constexpr std::uint64_t kNearUlps = 8;
    const hn::RebindToUnsigned<D> du;
    const auto error = error_of_sum(high, hn::Neg(excess), sum);
    const auto low_bits = hn::Set(du, kDivisorLimit - 1);
    const auto raised = hn::Add(hn::BitCast(du, quotient), hn::Set(du, kNearUlps));
    const auto is_near = hn::Lt(hn::And(raised, low_bits), hn::Set(du, 2 * kNearUlps));
    const auto is_doubtful = hn::And(hn::RebindMask(d, is_near), hn::Ne(error, hn::Zero(d)));
    const auto tie = hn::BitCast(d, hn::AndNot(low_bits, raised));
    const auto remainder = hn::Add(hn::Sub(sum, hn::Mul(tie, divisor)), error);
    // The tie is nudged towards the mean by far less than an ulp, which is enough to round it
    // right.
    excess = hn::IfThenElseZero(is_doubtful, hn::Mul(remainder, hn::Set(d, -0x1p-64)));
    high = hn::IfThenElse(is_doubtful, tie, quotient);
  } else {
    high = quotient;
  }
}

// Calls fill(to), which stores up to kMost values, and rounds them into `out`. Rounding in a
// separate pass works on twice as many lanes.
template <class Out, class Fill>
HWY_INLINE void round_columns(Out* out, std::int64_t count, Fill fill) {
  if constexpr (is_narrow_float<Out>) {
    float wide[EstimatedColumns::kMost];
    fill(wide);
    for_each_vector<float>(count, [&](auto d, std::int64_t i) HWY_ATTR {
      store_narrow(hn::LoadU(d, wide + i), d, out + i);
    });
  } else {
    fill(out);
  }
}

// Writes all the columns and returns true, unless one of them is unproven.
template <class Out>
bool round_if_proven(const EstimatedColumns& sums, Out* out) {
  // Converting by way of f32 would round anything smaller twice.
  constexpr double kLeast = is_narrow_float<Out> ? 0x1p-126 : 0;
  Out ends[2][EstimatedColumns::kMost] = {};
  bool sure = true;
  const auto fill = [&](Wide<Out>* to, bool is_top) HWY_ATTR {
    for_each_vector<double>(sums.count, [&](auto d, std::int64_t i) HWY_ATTR {
      const auto high = hn::LoadU(d, sums.high + i);
      const auto excess = hn::LoadU(d, sums.excess + i);
      const auto slack = hn::LoadU(d, sums.slack + i);
      const auto is_exact = hn::Eq(slack, hn::Zero(d));
      const auto reach = hn::IfThenZeroElse(
          is_exact,
          hn::Add(hn::Mul(slack, hn::Set(d, 4)), hn::Mul(hn::Abs(excess), hn::Set(d, 0x1p-50))));
      const auto margin = hn::Sub(hn::Abs(hn::Sub(high, excess)), hn::Add(reach, reach));
      sure &= hn::AllTrue(
          d, hn::And(hn::IsFinite(margin), hn::Or(is_exact, hn::Gt(margin, hn::Set(d, kLeast)))));
      store_for_rounding<Out, true>(
          d, high, is_top ? hn::Sub(excess, reach) : hn::Add(excess, reach), to + i);
    });
  };
  for (int end = 0; end < 2 && sure; ++end) {
    round_columns(ends[end], sums.count, [&](Wide<Out>* to) HWY_ATTR { fill(to, end == 1); });
  }
  if (!sure || std::memcmp(ends[0], ends[1], sums.count * sizeof(Out)) != 0) return false;
  std::copy_n(ends[0], sums.count, out);
  return true;
}

// Estimate::add, for the columns from i.
template <class D>
HWY_INLINE void add_measured(D d, hn::Vec<D> terms, EstimatedColumns& sums, std::int64_t i) {
  const auto high = hn::LoadU(d, sums.high + i);
  const auto excess = hn::LoadU(d, sums.excess + i);
  const auto sum = hn::Add(high, terms);
  const auto error = error_of_sum(high, terms, sum);
  const auto more = hn::Sub(excess, error);
  hn::StoreU(sum, d, sums.high + i);
  hn::StoreU(more, d, sums.excess + i);
  hn::StoreU(
      hn::Add(hn::LoadU(d, sums.slack + i), hn::Abs(error_of_sum(excess, hn::Neg(error), more))), d,
      sums.slack + i);
}

// Sums the columns again, with an f64 for each range of exponents. Those sums are exact, so large
// terms that cancel leave no error. It proves nearly every result, several times as fast as digits.
template <class T, class Term>
void sum_by_exponent(const Segments& segments, Slot slot, EstimatedColumns& sums) {
  constexpr int kRangeBits = is_narrow_float<Term> ? 5 : 4;
  constexpr int kRanges = 256 >> kRangeBits;
  constexpr std::int64_t kMostTerms =
      std::int64_t{1} << (53 - 1 - exact::format_of<Term>().mantissa_bits - (1 << kRangeBits));
  const std::int64_t count = sums.count;
  std::fill_n(sums.high, count, -0.0);
  std::fill_n(sums.excess, count, 0);
  std::fill_n(sums.slack, count, 0);
  const SegmentTerms<T> terms(segments, slot, sums.first, count);
  for_each_piece({0, terms.updates()}, kMostTerms, [&](Range updates) HWY_ATTR {
    double ranges[kRanges][EstimatedColumns::kMost];
    for (auto& range : ranges) std::fill_n(range, count, -0.0);
    terms.for_each(updates, [&](std::int64_t column, float term) {
      ranges[to_bits(term) << 1 >> (24 + kRangeBits)][column] += term;
    });
    for_each_vector<double>(count, [&](auto d, std::int64_t i) HWY_ATTR {
      for (int range = kRanges - 1; range >= 0; --range)
        add_measured(d, hn::LoadU(d, ranges[range] + i), sums, i);
    });
  });
}

}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
