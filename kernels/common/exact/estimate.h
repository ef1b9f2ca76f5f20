// The fast path of exact sums: arithmetic in f64 that carries a bound on its own error.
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

// Knuth's TwoSum: a + b = sum + error exactly, unless something overflows.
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

// The true sum is within twice `slack` of high + low. The factor of two allows for the rounding of
// slack itself. All three are -0 if there are no terms. If every term is -0, high and low are -0.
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

  // Divides by `count`. The remainder is found exactly, so a mean that is a tie stays one.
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

}  // namespace strew::detail
