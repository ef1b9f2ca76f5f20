// The cheap path of exact sums: arithmetic in f64 that knows how far it can be from the truth.
// docs/exact.md has the argument.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/exact_digits.h"
#include "strew/atomics/operations.h"

namespace strew::detail {

struct TwoSum {
  double sum;
  double error;
};

// Knuth's: a + b = sum + error exactly, unless something overflows.
STREW_INLINE TwoSum two_sum(double a, double b) {
  const double sum = unfused_sum(a, b);
  const double b_part = sum - a;
  return {sum, unfused_sum(a, b_part - sum) + unfused_sum(b, -b_part)};
}

// A double that is halfway between two floats, of f32 or narrower, ends in this many zeros.
inline constexpr int kBitsBelowTies = 28;

// Whether a second rounding of a + b, to a T, could go wrong. Only a sum that lands on a tie can.
template <class T>
STREW_INLINE bool could_round_twice(double a, double b) {
  const auto low_bits = static_cast<std::uint32_t>(to_bits(unfused_sum(a, b)));
  return !std::is_same_v<T, double> && low_bits << (32 - kBitsBelowTies) == 0 && b != 0;
}

// A double that rounds to the same T as a + b would: for a narrower T, their sum rounded to odd.
template <class T>
STREW_INLINE double sum_for_rounding(double a, double b) {
  const TwoSum both = two_sum(a, b);
  const bool inexact = !std::is_same_v<T, double> && both.error != 0;
  const bool overshot = inexact && (to_bits(both.sum) ^ to_bits(both.error)) >> 63 != 0;
  return bit_cast<double>((to_bits(both.sum) - overshot) | inexact);
}

// The true sum is within `slack` of high + low; twice that, since slack is rounded as it grows. All
// three are -0 if there are no terms, and the first two are if all the terms are.
struct Estimate {
  double high;
  double low;
  double slack;

  STREW_INLINE static Estimate none() { return {-0.0, -0.0, -0.0}; }

  [[nodiscard]] STREW_INLINE bool is_empty() const {
    return same_bits(high, -0.0) && same_bits(low, -0.0) && same_bits(slack, -0.0);
  }

  STREW_INLINE void add(double term) {
    const TwoSum both = two_sum(high, term);
    high = both.sum;
    slack = std::fabs(slack);
    add_low(both.error);
  }

  STREW_INLINE void merge(const Estimate& other) {
    if (other.is_empty()) return;
    add(other.high);
    add_low(other.low);
    slack += other.slack;
  }

  // What the two parts of the quotient miss is found exactly, so a mean that is a tie stays one.
  [[nodiscard]] STREW_INLINE Estimate over(double count) const {
    constexpr double kTiny = 0x1p-900;  // Below this, a remainder could underflow.
    const TwoSum dividend = two_sum(high, low);
    const double first = dividend.sum / count;
    const TwoSum rest = two_sum(std::fma(-first, count, dividend.sum), dividend.error);
    const double second = rest.sum / count;
    double missed = std::fabs(rest.error) + std::fabs(std::fma(-second, count, rest.sum));
    const auto is_tiny = [](double x) { return x != 0 && std::fabs(x) < kTiny; };
    if (is_tiny(dividend.sum) || is_tiny(rest.sum) || is_tiny(slack + missed)) missed += kTiny;
    return {first, second == 0 ? -0.0 : second, (slack + missed) / count};
  }

 private:
  STREW_INLINE void add_low(double term) {
    if (term == 0) return;
    const TwoSum both = two_sum(low, term);
    low = both.sum;
    slack += std::fabs(both.error);
  }
};

// What proves the sums of a run: how many terms each has, and the largest and the smallest
// magnitude among them all. A sum of narrow floats is one f64. Any other also keeps, in a second,
// the excess that rounding has given the first. That starts at +0, so that subtracting it keeps a
// sum of -0.
template <class Term>
struct Certificate {
  static constexpr bool kHasExcess = !is_narrow_float<Term>;

  std::uint32_t terms = 0;
  std::uint32_t largest = 0;
  std::uint32_t below_smallest = ~0U;  // Less one, so that zeros wrap around and do not count.

  // Orders magnitudes, with the exponent at the top.
  STREW_INLINE static std::uint32_t key_of(Wide<Term> term) {
    const auto bits = to_bits(term);
    if constexpr (sizeof bits == 8) {
      return static_cast<std::uint32_t>(bits >> 32) << 1 | (static_cast<std::uint32_t>(bits) != 0);
    } else {
      return bits << 1;
    }
  }

  STREW_INLINE void see(Wide<Term> term) { merge({0, key_of(term), key_of(term) - 1}); }

  STREW_INLINE void merge(const Certificate& other) {
    terms += other.terms;
    largest = largest > other.largest ? largest : other.largest;
    below_smallest = below_smallest < other.below_smallest ? below_smallest : other.below_smallest;
  }

  // No addition was rounded, and nothing is infinite or NaN.
  [[nodiscard]] STREW_INLINE bool is_exact() const { return is_finite() && reach() <= unit() + 53; }

  // While keys are closer together than this, the first part alone holds the sum exactly.
  [[nodiscard]] STREW_INLINE std::uint32_t span_of_one_part() const {
    const int spare_bits = 52 - kMantissaBits - count_bits();
    return static_cast<std::uint32_t>(spare_bits > 0 ? spare_bits : 0) << (32 - kExponentBits);
  }
  [[nodiscard]] STREW_INLINE bool fits_one_part() const {
    return largest - below_smallest < span_of_one_part();
  }

  [[nodiscard]] STREW_INLINE double slack() const {
    if (is_exact()) return 0;
    const int exponent = reach() + term_bits() - 53 + 1023;
    if (!is_finite()) return HUGE_VAL;
    return bit_cast<double>(static_cast<std::uint64_t>(exponent > 1 ? exponent : 1) << 52);
  }

  [[nodiscard]] STREW_INLINE Estimate estimate(double high, double excess) const {
    return terms == 0 ? Estimate::none() : Estimate{high, -excess, slack()};
  }

 private:
  static constexpr int kExponentBits = exact::format_of<Wide<Term>>().exponent_bits;
  static constexpr int kBias = exact::format_of<Wide<Term>>().bias;
  static constexpr int kMantissaBits = exact::format_of<Term>().mantissa_bits;

  STREW_INLINE static int exponent_of(std::uint32_t key) {
    const auto stored = static_cast<int>(key >> (32 - kExponentBits));
    return (stored > 1 ? stored : 1) - kBias;
  }

  // There are fewer terms than 2 to this power.
  [[nodiscard]] STREW_INLINE int count_bits() const { return 32 - __builtin_clz(terms | 1); }

  // With two parts, merging makes up to twice the adds.
  [[nodiscard]] STREW_INLINE int term_bits() const { return count_bits() + kHasExcess; }

  // Every term, sum and error is a multiple of 2^unit().
  [[nodiscard]] STREW_INLINE int unit() const {
    constexpr int kLowest = exact::layout_for(exact::format_of<Term>()).lowest;
    const int last_place = exponent_of(below_smallest + 1) - kMantissaBits;
    return last_place > kLowest ? last_place : kLowest;
  }

  // No sum passes 2^top(), and the last part of a sum never passes 2^reach().
  [[nodiscard]] STREW_INLINE int top() const { return exponent_of(largest) + 1 + term_bits(); }
  [[nodiscard]] STREW_INLINE int reach() const {
    return kHasExcess ? top() + term_bits() - 53 : top();
  }

  [[nodiscard]] STREW_INLINE bool is_finite() const {
    return exponent_of(largest) <= kBias && top() < 1023;
  }
};

}  // namespace strew::detail
