// The gradient of a product, which for each factor is the product of its slot's other factors.
//
// Dividing the result by the factor fails at a zero, and wherever a partial product leaves the
// range. So the factors' logarithms are summed in fixed point, which does neither and does not
// depend on the order, and each factor takes its own out again. Zeros and infinities are tallied.
#pragma once

#include <cmath>
#include <cstdint>

#include "strew/atomics/access.h"
#include "strew/atomics/arithmetic.h"
#include "strew/kernels/common/elementwise/index.h"
#include "strew/kernels/common/integers.h"

namespace strew::detail {

// A binary logarithm in words that are summed apart. The first has the sign in its top bit, where a
// sum wraps as a product of signs does, and then the exponent and the leading bits of the fraction.
struct LogFormat {
  static constexpr int kMostWords = 2;
  using Words = Pack<std::uint64_t, kMostWords>;

  // It leaves room for the sum of that many.
  LogFormat(DType wide, std::int64_t factors) : words(wide == DType::f64 ? 2 : 1) {
    later_bits = 62 - floor_log2(bit_ceil(factors));
    first_bits = later_bits - (wide == DType::f64 ? 11 : 8);
  }

  // Only the sign of a zero or an infinity counts. The last word is dithered by the factor's
  // position, so that the roundings of equal factors do not add up.
  [[nodiscard]] STREW_INLINE Words of(double factor, std::int64_t position) const {
    const std::uint64_t sign = to_bits(factor) >> 63 << 63;
    if (factor == 0 || !std::isfinite(factor)) return {{sign, 0}};
    int exponent = 0;
    const double mantissa = std::frexp(std::fabs(factor), &exponent);
    const bool is_low = mantissa < 0.75;
    const double fraction = std::log2(is_low ? 2 * mantissa : mantissa) * power(first_bits);
    constexpr std::uint32_t kGoldenRatio = 0x9E3779B9;
    const double dither = static_cast<std::uint32_t>(position * kGoldenRatio) * 0x1p-32;
    const double leading = std::floor(words == 1 ? fraction + dither : fraction + 0.5);
    const double rest = std::floor((fraction - leading) * power(later_bits) + dither);
    const auto whole = static_cast<std::uint64_t>(exponent - int{is_low}) << first_bits;
    return {{sign + whole + word_of(leading), words == 1 ? 0 : word_of(rest)}};
  }

  [[nodiscard]] STREW_INLINE static double sign_of(const Words& sum) {
    return (sum.at[0] ^ sum.at[0] << 1) >> 63 != 0 ? -1 : 1;
  }

  [[nodiscard]] STREW_INLINE double magnitude_of(const Words& sum) const {
    constexpr std::int64_t kBeyondRange = 4096;
    const std::int64_t first = static_cast<std::int64_t>(sum.at[0] << 1) >> 1;
    const std::int64_t unit = std::int64_t{1} << first_bits;
    const std::int64_t exponent = (first + unit / 2) >> first_bits;
    const double fraction =
        static_cast<double>(first - exponent * unit) +
        static_cast<double>(static_cast<std::int64_t>(sum.at[1])) * power(-later_bits);
    const std::int64_t bounded = exponent > kBeyondRange ? kBeyondRange : exponent;
    return std::ldexp(std::exp2(fraction * power(-first_bits)),
                      static_cast<int>(bounded < -kBeyondRange ? -kBeyondRange : bounded));
  }

  int words;
  int first_bits;  // Of the fraction.
  int later_bits;

 private:
  STREW_INLINE static double power(int exponent) {
    return bit_cast<double>(static_cast<std::uint64_t>(1023 + exponent) << 52);
  }
  STREW_INLINE static std::uint64_t word_of(double whole) {
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(whole));
  }
};

// The factors of a scatter: its updates, or else the old values, of which each slot has one.
struct Factors {
  // What a slot has received. The bit above a kind's says that it has received a second one. A NaN
  // is both a zero and an infinity, since their product is NaN.
  enum Kind : std::uint8_t { zero = 1, infinity = 4, anything = 16 };

  Elements values;
  bool are_old;
  bool skips_nan;
  SlotLookup lookup;
  LogFormat format;
  Elements kinds;  // An i32 for each element of the output.

  [[nodiscard]] STREW_INLINE std::int64_t slot(Place at, const FaultRecord& faults) const {
    return are_old ? at.row : lookup.slot(at, faults);
  }

  STREW_INLINE static int kinds_of(double factor) {
    return (factor == 0 || std::isnan(factor) ? zero : 0) | (std::isfinite(factor) ? 0 : infinity);
  }
};

// Runs over the factors, and writes one word of their logarithms. Those of the old values are added
// to `to`. With the first word it tallies their kinds.
struct WriteLogarithms : Factors {
  Elements to;
  int word;
  bool tallies_anything;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    const auto factor = values.load<double>(at);
    const bool is_skipped = skips_nan && std::isnan(factor);
    const LogFormat::Words words = format.of(is_skipped ? 1 : factor, at.row);
    auto& written = to.get<std::uint64_t>(at);
    written = (are_old ? written : 0) + (word == 0 ? words.at[0] : words.at[1]);
    const int own = kinds_of(factor) | (tallies_anything ? anything : 0);
    if (word != 0 || is_skipped || own == 0) return;
    if (const std::int64_t row = slot(at, faults); is_slot(row, lookup.slots))
      tally(&kinds.get<std::int32_t>(at.in_row(row)), own);
  }

 private:
  // The tallies stop at two, so even a hot slot takes few atomics.
  STREW_INLINE static void tally(std::int32_t* held, int own) {
    if ((atomic_load(held) >> 1 & own) == own) return;
    if (const int repeated = atomic_fetch_or(held, own) & own) atomic_or(held, repeated << 1);
  }
};

// Runs over the factors, and writes their gradients. Without values, these are old ones that took
// no part, and stand only in the slots that received nothing.
struct FactorGradients : Factors {
  Elements to;
  Elements gradient;
  Elements sums[LogFormat::kMostWords];

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    const std::int64_t row = slot(at, faults);
    to.store(at, is_slot(row, lookup.slots) ? gradient_at(at, at.in_row(row)) : 0.0);
  }

 private:
  [[nodiscard]] STREW_INLINE double gradient_at(Place at, Place in_slot) const {
    const int held = kinds.get<std::int32_t>(in_slot);
    LogFormat::Words others{{sums[0].get<std::uint64_t>(in_slot),
                             format.words > 1 ? sums[1].get<std::uint64_t>(in_slot) : 0}};
    const auto given = gradient.load<double>(in_slot);
    if (values.data == nullptr) return (held & anything) != 0 ? 0 : given;
    const auto factor = values.load<double>(at);
    if (skips_nan && std::isnan(factor)) return 0;
    const LogFormat::Words own = format.of(factor, at.row);
    for (int word = 0; word < LogFormat::kMostWords; ++word) others.at[word] -= own.at[word];
    const int own_kinds = kinds_of(factor);
    const int met = ((held & ~own_kinds) | held >> 1) & (zero | infinity);
    const double magnitude = met == 0      ? format.magnitude_of(others)
                             : met == zero ? 0
                                           : (met == infinity ? HUGE_VAL : NAN);
    return given * (LogFormat::sign_of(others) * magnitude);
  }
};

}  // namespace strew::detail
