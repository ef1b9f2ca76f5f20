// Bounds the error of a sum in f64 from a few facts about its terms.
#pragma once

#include <cmath>
#include <cstdint>

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/exact_digits.h"
#include "strew/kernels/common/exact/estimate.h"

namespace strew::detail {

// The facts that bound the error of a segment's sums: how many terms each has, and the largest and
// smallest magnitudes among them all. A sum of narrow floats is one f64. Any other sum has a second
// f64, the excess that rounding has added to the first. The excess starts at +0, so that
// subtracting it preserves a sum of -0.
template <class Term>
struct Certificate {
  static constexpr bool kHasExcess = !is_narrow_float<Term>;

  std::uint32_t terms = 0;
  std::uint32_t largest = 0;
  std::uint32_t below_smallest = ~0U;  // Less one, so that zeros wrap around and do not count.

  // A key that sorts as the term's magnitude does, with the exponent in its top bits.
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

  [[nodiscard]] STREW_INLINE bool has_finite_terms() const { return exponent_of(largest) <= kBias; }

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

  // Bounds the number of additions likewise. With two parts, merging can double that number.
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

  [[nodiscard]] STREW_INLINE bool is_finite() const { return has_finite_terms() && top() < 1023; }
};

}  // namespace strew::detail
