/* Float sums, products and quotients in integer arithmetic, in C11 that is also C++.
 *
 * Fast-math flags make a compiler's division approximate, and flush-to-zero loses subnormals. These
 * give the IEEE result whatever is set. They take and give the bit patterns of an f32 or an f64. */
#ifndef STREW_ATOMICS_IEEE_H_
#define STREW_ATOMICS_IEEE_H_

#include "strew/atomics/convert.h"

/* These are long and seldom run, so the compiler is left to choose whether to inline them. */
#ifdef __cplusplus
#define STREW_DETAIL_RARE_FUNCTION STREW_HOST_DEVICE inline
#else
#define STREW_DETAIL_RARE_FUNCTION static inline __attribute__((unused))
#endif

/* NOLINTBEGIN(modernize-*, readability-use-std-min-max): this is C. */

STREW_DETAIL_C_FUNCTION uint64_t strew_detail_magnitude(uint64_t bits,
                                                        struct strew_detail_format format) {
  return bits & (strew_detail_sign_bit(format) - 1);
}

STREW_DETAIL_C_FUNCTION int strew_detail_stored_exponent(uint64_t bits,
                                                         struct strew_detail_format format) {
  return (int)(strew_detail_magnitude(bits, format) >> format.mantissa_bits);
}

STREW_DETAIL_C_FUNCTION bool strew_detail_is_subnormal(uint64_t bits,
                                                       struct strew_detail_format format) {
  return strew_detail_magnitude(bits, format) - 1 < (UINT64_C(1) << format.mantissa_bits) - 1;
}

/* Returns whether `sum`, the hardware's a + b, is right even if subnormals were flushed. If either
 * term is large enough, a subnormal is under a quarter of its ulp and cannot change the rounding,
 * and a sum that cancels is zero or normal. */
STREW_DETAIL_C_FUNCTION bool strew_detail_sum_is_right(uint64_t a, uint64_t b, uint64_t sum,
                                                       struct strew_detail_format format) {
  const int large = format.mantissa_bits + 3;
  if (__builtin_expect(strew_detail_stored_exponent(b, format) >= large, 1)) return true;
  if (strew_detail_magnitude(a | b, format) == 0) return true;
  if (strew_detail_stored_exponent(a, format) >= large) return true;
  return !strew_detail_is_subnormal(a, format) && !strew_detail_is_subnormal(b, format) &&
         strew_detail_magnitude(sum, format) != 0;
}

/* Returns whether the factors and their product are all too large to be subnormal. */
STREW_DETAIL_C_FUNCTION bool strew_detail_product_is_normal(uint64_t a, uint64_t b,
                                                            struct strew_detail_format format) {
  const int of_a = strew_detail_stored_exponent(a, format);
  const int of_b = strew_detail_stored_exponent(b, format);
  return of_a > 0 && of_b > 0 && of_a + of_b > format.bias;
}

/* The number significand * 2^exponent. */
struct strew_detail_scaled {
  uint64_t significand;
  int exponent;
};

/* Normalises a finite, nonzero magnitude so that its leading one is at bit `top`. */
STREW_DETAIL_C_FUNCTION struct strew_detail_scaled strew_detail_unpack(
    uint64_t bits, struct strew_detail_format format, int top) {
  const int stored = strew_detail_stored_exponent(bits, format);
  const int exponent = stored > 1 ? stored : 1;
  const uint64_t significand =
      strew_detail_magnitude(bits, format) - ((uint64_t)(exponent - 1) << format.mantissa_bits);
  const int shift = __builtin_clzll(significand) - (63 - top);
  const struct strew_detail_scaled scaled = {significand << shift,
                                             exponent - format.bias - format.mantissa_bits - shift};
  return scaled;
}

/* Shifts right, and sets the lowest bit if any that was dropped is set. */
STREW_DETAIL_C_FUNCTION uint64_t strew_detail_sticky_shift(uint64_t word, int count) {
  if (count > 63) return (uint64_t)(word != 0);
  return word >> count | (uint64_t)((word & ((UINT64_C(1) << count) - 1)) != 0);
}

/* The magnitude nearest to significand * 2^exponent, ties to even. The significand is in
 * [1, 2^63). */
STREW_DETAIL_C_FUNCTION uint64_t strew_detail_pack(uint64_t significand, int exponent,
                                                   struct strew_detail_format format) {
  const uint64_t infinity = strew_detail_largest_finite(format) + 1;
  const int spare = __builtin_clzll(significand) - 1;
  const int ideal = exponent + 62 - spare + format.bias;
  if (ideal > 2 * format.bias) return infinity;
  const int stored = ideal > 1 ? ideal : 1;

  /* Two extra bits are kept below the last place, for rounding. The leading one, and any carry, add
   * into the exponent. */
  const uint64_t guarded =
      strew_detail_sticky_shift(significand << spare, 60 - format.mantissa_bits + stored - ideal);
  const uint64_t rounded = (guarded + 1 + (guarded >> 2 & 1)) >> 2;
  return ((uint64_t)(stored - 1) << format.mantissa_bits) + rounded;
}

/* Both terms must be finite. */
STREW_DETAIL_RARE_FUNCTION uint64_t strew_detail_sum(uint64_t a, uint64_t b,
                                                     struct strew_detail_format format) {
  const uint64_t sign_bit = strew_detail_sign_bit(format);
  if ((a ^ b) == sign_bit) return 0;
  const bool a_leads = strew_detail_magnitude(a, format) >= strew_detail_magnitude(b, format);
  const uint64_t larger = a_leads ? a : b;
  const uint64_t smaller = a_leads ? b : a;
  if (strew_detail_magnitude(smaller, format) == 0) return larger;

  const struct strew_detail_scaled x = strew_detail_unpack(larger, format, 61);
  const struct strew_detail_scaled y = strew_detail_unpack(smaller, format, 61);
  const uint64_t aligned = strew_detail_sticky_shift(y.significand, x.exponent - y.exponent);
  const uint64_t sum = (a ^ b) & sign_bit ? x.significand - aligned : x.significand + aligned;
  return (larger & sign_bit) | strew_detail_pack(sum, x.exponent, format);
}

STREW_DETAIL_RARE_FUNCTION uint64_t strew_detail_product(uint64_t a, uint64_t b,
                                                         struct strew_detail_format format) {
  const uint64_t sign = (a ^ b) & strew_detail_sign_bit(format);
  const uint64_t infinity = strew_detail_largest_finite(format) + 1;
  const uint64_t of_a = strew_detail_magnitude(a, format);
  const uint64_t of_b = strew_detail_magnitude(b, format);
  const bool has_zero = of_a == 0 || of_b == 0;
  if (of_a > infinity || of_b > infinity) return strew_detail_nan(format);
  if (of_a == infinity || of_b == infinity)
    return has_zero ? strew_detail_nan(format) : sign | infinity;
  if (has_zero) return sign;

  /* Long multiplication, in two digits of 30 bits. */
  const struct strew_detail_scaled x = strew_detail_unpack(a, format, 59);
  const struct strew_detail_scaled y = strew_detail_unpack(b, format, 59);
  const uint64_t digit = (UINT64_C(1) << 30) - 1;
  const uint64_t low = (x.significand & digit) * (y.significand & digit);
  const uint64_t middle = (x.significand >> 30) * (y.significand & digit) +
                          (x.significand & digit) * (y.significand >> 30) + (low >> 30);
  const uint64_t high = (x.significand >> 30) * (y.significand >> 30) + (middle >> 30);
  const bool inexact = ((low | middle) & digit) != 0;
  return sign | strew_detail_pack(high | (uint64_t)inexact, x.exponent + y.exponent + 60, format);
}

STREW_DETAIL_RARE_FUNCTION uint64_t strew_detail_quotient(uint64_t a, uint64_t b,
                                                          struct strew_detail_format format) {
  const uint64_t sign = (a ^ b) & strew_detail_sign_bit(format);
  const uint64_t infinity = strew_detail_largest_finite(format) + 1;
  const uint64_t of_a = strew_detail_magnitude(a, format);
  const uint64_t of_b = strew_detail_magnitude(b, format);
  if (of_a > infinity || of_b > infinity) return strew_detail_nan(format);
  if (of_a == infinity || of_b == 0)
    return of_a == of_b ? strew_detail_nan(format) : sign | infinity;
  if (of_a == 0 || of_b == infinity) return sign;

  /* Long division, in the widest digits that fit, until there are two bits to round by. */
  const struct strew_detail_scaled x = strew_detail_unpack(a, format, format.mantissa_bits);
  const struct strew_detail_scaled y = strew_detail_unpack(b, format, format.mantissa_bits);
  const int digit_bits = 63 - format.mantissa_bits;
  uint64_t quotient = 0;
  uint64_t rest = x.significand;
  int places = 0;
  for (; places < format.mantissa_bits + 3; places += digit_bits) {
    rest <<= digit_bits;
    quotient = (quotient << digit_bits) + rest / y.significand;
    rest %= y.significand;
  }
  return sign | strew_detail_pack(quotient | (uint64_t)(rest != 0),
                                  x.exponent - y.exponent - places, format);
}

/* NOLINTEND(modernize-*, readability-use-std-min-max) */

#undef STREW_DETAIL_RARE_FUNCTION

#endif /* STREW_ATOMICS_IEEE_H_ */
