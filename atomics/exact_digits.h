// A superaccumulator: a sum of floats, held as five counters and then the digits of a fixed-point
// number that spans the format's whole range. Each digit has a 64-bit word with spare high bits, so
// an addition never carries, and additions can come in any order. Only integer arithmetic is used,
// so the rounding mode and flush-to-zero have no effect.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/convert.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/standard.h"

namespace strew::detail::exact {

inline constexpr int kDigitBits = 28;
inline constexpr std::int64_t kDigitMask = (std::int64_t{1} << kDigitBits) - 1;
inline constexpr std::int64_t kMaxTerms = std::int64_t{1} << (62 - kDigitBits);

// Each term adds one to exactly one of these counters. A term is ordinary if it is finite and is
// not -0.
enum Counter : std::uint8_t {
  ordinary,
  minus_zeros,
  nans,
  infinities,
  minus_infinities,
  kCounters
};

// Digit k is worth 2^(lowest + k * kDigitBits).
struct Layout {
  int lowest;
  int digits;

  [[nodiscard]] STREW_INLINE constexpr int words() const { return kCounters + digits; }
};

STREW_INLINE constexpr Layout layout_for(strew_detail_format format) {
  const int largest_exponent =
      (1 << format.exponent_bits) - (format.specials == STREW_DETAIL_IEEE ? 2 : 1);
  return {1 - format.bias - format.mantissa_bits,
          (largest_exponent + format.mantissa_bits + kDigitBits - 1) / kDigitBits};
}

template <class T>
STREW_INLINE constexpr strew_detail_format format_of() {
  return layout_of(static_cast<const T*>(nullptr));
}

// The amounts that one term adds, and the words that they go to. Where an amount is zero, its word
// may be out of range.
template <int Count>
struct Parts {
  int words[Count];
  std::int64_t amounts[Count];
};

// Splits a term into its parts. The term is passed as a float or a double, but must be
// representable in the layout's format.
template <class Float>
STREW_INLINE auto split(Float term, Layout layout) {
  constexpr strew_detail_format kFormat = format_of<Float>();
  constexpr int kMantissaBits = kFormat.mantissa_bits;
  constexpr int kDigits = (kMantissaBits + 2 * kDigitBits - 1) / kDigitBits;
  using Word = Bits<Float>;
  const Word magnitude = to_bits(term) << 1 >> 1;
  const bool negative = magnitude != to_bits(term);
  const auto stored_exponent = static_cast<int>(magnitude >> kMantissaBits);
  const int exponent = stored_exponent > 1 ? stored_exponent : 1;
  std::uint64_t significand = magnitude - (static_cast<Word>(exponent - 1) << kMantissaBits);

  Counter counter = negative && magnitude == 0 ? minus_zeros : ordinary;
  if (stored_exponent == (1 << kFormat.exponent_bits) - 1) {
    const bool infinite = significand == std::uint64_t{1} << kMantissaBits;
    counter = infinite ? (negative ? minus_infinities : infinities) : nans;
    significand = 0;
  }
  // A value of a narrower format has only zeros below the lowest digit.
  int position = exponent - kFormat.bias - kMantissaBits - layout.lowest;
  if (position < 0) {
    significand >>= -position & 63;
    position = 0;
  }

  Parts<kDigits + 1> parts;
  parts.words[0] = counter;
  parts.amounts[0] = 1;
  const int shift = position % kDigitBits;
  for (int i = 0; i < kDigits; ++i) {
    const auto digit = static_cast<std::int64_t>(
        (i == 0 ? significand << shift : significand >> (i * kDigitBits - shift)) & kDigitMask);
    parts.words[i + 1] = kCounters + position / kDigitBits + i;
    parts.amounts[i + 1] = negative ? -digit : digit;
  }
  return parts;
}

// Calls add(word, amount) for each part of a term that is not zero.
template <class Float, class Add>
STREW_INLINE void for_each_part(Float term, Layout layout, Add add) {
  const auto parts = split(term, layout);
  for (unsigned i = 0; i < sizeof parts.words / sizeof(int); ++i) {
    if (parts.amounts[i] != 0) add(parts.words[i], parts.amounts[i]);
  }
}

// In the functions below, `words` may be any object whose [] gives a word.
template <class Words, class Float>
STREW_INLINE void add(Words&& words, Layout layout, Float term) {
  // Zero amounts are added too, because a branch to skip them would be unpredictable.
  const auto parts = split(term, layout);
  for (unsigned i = 0; i < sizeof parts.words / sizeof(int); ++i) {
    words[parts.words[i] < layout.words() ? parts.words[i] : 0] += parts.amounts[i];
  }
}

template <class Words>
STREW_INLINE std::int64_t count_terms(const Words& words) {
  return words[ordinary] + words[minus_zeros] + words[nans] + words[infinities] +
         words[minus_infinities];
}

// Rounds significand * 2^exponent to the bit pattern of a positive float, which may be past the
// largest finite one. Bit 62 of the significand must be set, and bit 0 is a sticky bit.
STREW_INLINE std::uint64_t round_magnitude(std::uint64_t significand, int exponent,
                                           strew_detail_format to) {
  const int ideal = exponent + 62 + to.bias;
  if (ideal >= 1 << to.exponent_bits) return strew_detail_sign_bit(to);
  const int stored = ideal > 1 ? ideal : 1;
  const int dropped = 62 - to.mantissa_bits + (stored - ideal);
  if (dropped > 63) return 0;
  const std::uint64_t odd = (significand >> dropped) & 1;
  const std::uint64_t rounded =
      (significand + (std::uint64_t{1} << (dropped - 1)) - 1 + odd) >> dropped;
  // The leading one, and any carry out of the rounding, add into the exponent.
  return (static_cast<std::uint64_t>(stored - 1) << to.mantissa_bits) + rounded;
}

// The range of words from the lowest nonzero digit to the highest. It is short for most sums.
struct Extent {
  int lowest;
  int highest;
};

template <class Words>
STREW_INLINE Extent extent_of(const Words& words, Layout layout) {
  Extent extent{layout.words(), kCounters};
  for (int word = kCounters; word < layout.words(); ++word) {
    const bool used = words[word] != 0;
    extent = {used && word < extent.lowest ? word : extent.lowest, used ? word : extent.highest};
  }
  return extent;
}

// Propagates carries, so that each digit but the highest is in [0, 2^kDigitBits), and the highest
// has the sign.
template <class Words>
STREW_INLINE void carry(Words& words, Extent extent, bool negate) {
  std::int64_t carried = 0;
  for (int word = extent.lowest; word <= extent.highest; ++word) {
    const std::int64_t total = carried + (negate ? -words[word] : words[word]);
    words[word] = word < extent.highest ? total & kDigitMask : total;
    carried = total >> kDigitBits;
  }
}

// Divides the sum by `divisor`, and rounds as round_magnitude does. Carries must have been
// propagated, and the sum must not be negative.
template <class Words>
STREW_INLINE std::uint64_t round_quotient(const Words& words, Layout layout, Extent extent,
                                          std::uint64_t divisor, strew_detail_format to) {
  int word = extent.highest;
  while (word >= extent.lowest && words[word] == 0) --word;
  if (word < extent.lowest) return 0;

  // This is long division from the highest digit. It continues past the lowest digit if it must,
  // until the quotient has 63 bits.
  std::uint64_t remainder = 0;
  const auto next = [&] {
    const std::uint64_t dividend =
        (remainder << kDigitBits) +
        static_cast<std::uint64_t>(word >= extent.lowest ? words[word] : 0);
    --word;
    if (divisor == 1) return dividend;
    remainder = dividend % divisor;
    return dividend / divisor;
  };
  int exponent = layout.lowest + (word - kCounters) * kDigitBits;
  std::uint64_t significand = next();
  bool inexact = false;
  while (significand >> 62 == 0) {
    const int room = __builtin_clzll(significand | 1) - 1;
    const int taken = room < kDigitBits ? room : kDigitBits;
    const std::uint64_t bits = next();
    significand = significand << taken | bits >> (kDigitBits - taken);
    inexact = (bits & (kDigitMask >> taken)) != 0;
    exponent -= taken;
  }
  for (; word >= extent.lowest && !inexact; --word) inexact = words[word] != 0;
  return round_magnitude(significand | (inexact || remainder != 0), exponent, to);
}

// Returns the bit pattern of the sum divided by `divisor`, rounded once. It overwrites `words`.
template <class Words>
STREW_INLINE std::uint64_t round(Words&& words, Layout layout, std::int64_t divisor,
                                 strew_detail_format to, bool saturate) {
  if (words[nans] != 0 || (words[infinities] != 0 && words[minus_infinities] != 0) ||
      divisor <= 0) {
    return strew_detail_nan(to);
  }
  bool negative = words[minus_infinities] != 0;
  std::uint64_t magnitude = ~std::uint64_t{0};
  if (!negative && words[infinities] == 0) {
    const Extent extent = extent_of(words, layout);
    carry(words, extent, /*negate=*/false);
    negative = words[extent.highest] < 0 || (words[ordinary] == 0 && words[minus_zeros] != 0);
    if (negative) carry(words, extent, /*negate=*/true);
    magnitude = round_quotient(words, layout, extent, static_cast<std::uint64_t>(divisor), to);
  }
  const std::uint64_t largest = strew_detail_largest_finite(to);
  if (magnitude > largest) {
    if (!saturate && to.specials != STREW_DETAIL_IEEE) return strew_detail_nan(to);
    magnitude = saturate ? largest : largest + 1;
  }
  if (magnitude == 0 && to.specials == STREW_DETAIL_FNUZ) return 0;
  return negative ? magnitude | strew_detail_sign_bit(to) : magnitude;
}

}  // namespace strew::detail::exact
