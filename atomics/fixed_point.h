// A sum of floats as a 128-bit fixed-point number, whose scale follows from a bound on the terms.
// Each term is cut to a whole number of units by itself, and integer addition is associative, so
// the order of the terms cannot matter. Only integer arithmetic is used, so neither can the device,
// the rounding mode or flush-to-zero.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/arithmetic.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/exact_digits.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/memory_model.h"
#include "strew/atomics/operations.h"
#include "strew/atomics/warp.h"

namespace strew::detail {

// The value is carries() * 2^64 + low. The low word is signed, so that a sum which wanders around
// zero does not carry, and most terms touch that word alone.
struct alignas(16) FixedPoint {
  // These flags are the lowest bits of the high word. Adding carries leaves them as they are.
  static constexpr std::int64_t kPlusInfinity = 1;
  static constexpr std::int64_t kMinusInfinity = 2;
  static constexpr std::int64_t kNan = kPlusInfinity | kMinusInfinity;
  static constexpr std::int64_t kOverBound = 4;
  static constexpr int kFlagBits = 3;
  static constexpr std::int64_t kCarry = 1 << kFlagBits;

  // A term is worth less than one carry, so an element holds at least this many terms.
  static constexpr std::int64_t kMaxCarries = std::int64_t{1} << 56;

  [[nodiscard]] STREW_INLINE std::int64_t flags() const { return high & (kCarry - 1); }
  [[nodiscard]] STREW_INLINE std::int64_t carries() const { return high >> kFlagBits; }
  [[nodiscard]] STREW_INLINE bool overflowed() const {
    return (high & kOverBound) != 0 || carries() > kMaxCarries || carries() < -kMaxCarries;
  }

  std::int64_t low;
  std::int64_t high;
};

// Returns what the high word gains when `addend` is added to a sum whose low word is `low`.
STREW_INLINE std::int64_t high_increment(std::int64_t low, FixedPoint addend) {
  const std::int64_t sum = op::Add{}(low, addend.low);
  const std::int64_t wrapped = ((sum ^ low) & (sum ^ addend.low)) >> 63;  // All ones if it did.
  const std::int64_t carry = (addend.low >> 63 | 1) * FixedPoint::kCarry;
  return op::Add{}(addend.high - addend.flags(), wrapped & carry);
}

struct AddFixedPoint {
  STREW_INLINE FixedPoint operator()(FixedPoint a, FixedPoint b) const {
    return {op::Add{}(a.low, b.low), op::Add{}(a.high, high_increment(a.low, b)) | b.flags()};
  }
};

// The thread whose addition wraps the low word sees that in the value that comes back, and it alone
// adds the carry. Adds that return nothing would need spare bits for the carries in both words.
// They would take two atomics for most terms, and wrap unseen once the spare bits ran out.
template <MemoryScope Scope>
STREW_INLINE void add_atomically(FixedPoint* sum, FixedPoint addend) {
  std::int64_t low = 0;
  if (addend.low != 0) low = strew::atomic_fetch_add<Scope>(&sum->low, addend.low);
  const std::int64_t increment = high_increment(low, addend);
  if (increment != 0) strew::atomic_add<Scope>(&sum->high, increment);
  if (addend.flags() != 0) strew::atomic_or<Scope>(&sum->high, addend.flags());
}

// This overload lets reduce_peers move a sum between lanes.
template <class Warp>
STREW_INLINE FixedPoint shuffle(const Warp& warp, FixedPoint value, unsigned from) {
  return {shuffle(warp, value.low, from), shuffle(warp, value.high, from)};
}

// Converts between floats and fixed point. The unit is 2^-63 of the bound's leading bit, so the
// largest term just fits in 64 bits and a sign.
template <class Float>
class FixedPointScale {
  static_assert(std::is_same_v<Float, float> || std::is_same_v<Float, double>,
                "the terms of a reproducible sum are float or double; use float for narrow floats");
  using Word = Bits<Float>;
  static constexpr int kMantissaBits = exact::format_of<Float>().mantissa_bits;
  static constexpr int kBias = exact::format_of<Float>().bias;
  static constexpr Word kMantissaMask = (Word{1} << kMantissaBits) - 1;
  static constexpr Word kMagnitudeMask = ~Word{0} >> 1;
  static constexpr Word kInfinity = kMagnitudeMask & ~kMantissaMask;

 public:
  // A negative, infinite or NaN bound counts as zero, so that every term is reported. A huge one in
  // its place would silently cut every term to nothing.
  STREW_INLINE explicit FixedPointScale(Float bound)
      : bound_(to_bits(bound) < kInfinity ? to_bits(bound) : 0) {}

  // Returns the bits of the largest bound that has the same unit as |term|. They order as the
  // bounds do. Infinity and NaN need no bound, and give zero.
  STREW_INLINE static Word bound_bits_for(Float term) {
    const Word magnitude = to_bits(term) & kMagnitudeMask;
    return magnitude < kInfinity ? magnitude | kMantissaMask : 0;
  }

  // Truncates toward zero, so that a term and its negation cancel.
  [[nodiscard]] STREW_INLINE FixedPoint quantize(Float term) const {
    const Word magnitude = to_bits(term) & kMagnitudeMask;
    const bool negative = magnitude != to_bits(term);
    if (magnitude > bound_) return {0, flag_for(magnitude, negative)};

    const int exponent = exponent_of(magnitude);
    const std::uint64_t significand =
        magnitude - (static_cast<Word>(exponent - 1) << kMantissaBits);
    const int shift = exponent_of(bound_) - exponent;
    const std::uint64_t units = shift < 64 ? significand << (63 - kMantissaBits) >> shift : 0;
    // A branch on the sign would be unpredictable. A term that is too large for the signed low word
    // appears there with the wrong sign, and a carry makes up the difference.
    const std::uint64_t sign = 0 - std::uint64_t{negative};
    const auto low = static_cast<std::int64_t>((units ^ sign) - sign);
    const int carries = int{low < 0} - (int{negative} & int{units != 0});
    return {low, carries * FixedPoint::kCarry};
  }

  // Rounds once, to nearest even. A sum that has overflowed gives NaN.
  template <class Out>
  [[nodiscard]] STREW_INLINE Out round(FixedPoint sum) const {
    static_assert(is_float<Canonical<Out>>, "a reproducible sum rounds to a float");
    return bit_cast<Out>(static_cast<Bits<Out>>(round_to(exact::format_of<Canonical<Out>>(), sum)));
  }

 private:
  // Subnormals share the scale of exponent 1.
  STREW_INLINE static int exponent_of(Word magnitude) {
    const auto stored = static_cast<int>(magnitude >> kMantissaBits);
    return stored > 1 ? stored : 1;
  }

  STREW_INLINE static std::int64_t flag_for(Word magnitude, bool negative) {
    if (magnitude < kInfinity) return FixedPoint::kOverBound;
    if (magnitude > kInfinity) return FixedPoint::kNan;
    if (negative) return FixedPoint::kMinusInfinity;
    return FixedPoint::kPlusInfinity;
  }

  [[nodiscard]] STREW_INLINE std::uint64_t round_to(strew_detail_format to, FixedPoint sum) const {
    if (sum.overflowed() || sum.flags() == FixedPoint::kNan) return strew_detail_nan(to);

    bool negative = sum.flags() == FixedPoint::kMinusInfinity;
    std::uint64_t magnitude = ~std::uint64_t{0};
    if (sum.flags() == 0) {
      // These are the two halves of the sum in two's complement.
      const std::int64_t upper = sum.carries() - (sum.low < 0 ? 1 : 0);
      const std::uint64_t lower = to_bits(sum.low);
      negative = upper < 0;
      const std::uint64_t sign = to_bits(upper >> 63);
      const std::uint64_t carry = sign & std::uint64_t{lower == 0};
      magnitude = round_units(to, (to_bits(upper) ^ sign) + carry, (lower ^ sign) - sign);
    }
    const std::uint64_t largest = strew_detail_largest_finite(to);
    if (magnitude > largest) {
      if (to.specials != STREW_DETAIL_IEEE) return strew_detail_nan(to);
      magnitude = largest + 1;
    }
    if (magnitude == 0 && to.specials == STREW_DETAIL_FNUZ) return 0;
    return magnitude | std::uint64_t{negative} * strew_detail_sign_bit(to);
  }

  // Rounds upper * 2^64 + lower units, as exact::round_magnitude does.
  [[nodiscard]] STREW_INLINE std::uint64_t round_units(strew_detail_format to, std::uint64_t upper,
                                                       std::uint64_t lower) const {
    int exponent = exponent_of(bound_) - kBias + 1;  // The lowest bit of `upper` is 2^exponent.
    if (upper == 0) {
      if (lower == 0) return 0;
      upper = lower;
      lower = 0;
      exponent -= 64;
    }
    const int zeros = __builtin_clzll(upper);
    const std::uint64_t leading = upper << zeros | lower >> 1 >> (63 - zeros);
    const std::uint64_t sticky = (leading & 1) | (lower << zeros != 0 ? 1U : 0U);
    return exact::round_magnitude(leading >> 1 | sticky, exponent - zeros + 1, to);
  }

  Word bound_;
};

}  // namespace strew::detail
