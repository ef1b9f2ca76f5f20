/* Compares floats by their bit patterns, in C11 that is also C++. Unlike the hardware's comparison,
 * this tells -0 from +0, and is not affected by -ffast-math or flush-to-zero. */
#ifndef STREW_ATOMICS_ORDERING_H_
#define STREW_ATOMICS_ORDERING_H_

#include "strew/atomics/convert.h"

/* NOLINTBEGIN(modernize-*): this is C. */

STREW_DETAIL_C_FUNCTION bool strew_detail_is_nan(uint64_t bits, struct strew_detail_format format) {
  const uint64_t sign_bit = strew_detail_sign_bit(format);
  const uint64_t infinities = format.specials == STREW_DETAIL_IEEE;
  if (format.specials == STREW_DETAIL_FNUZ) return bits == sign_bit;
  return (bits & (sign_bit - 1)) > strew_detail_largest_finite(format) + infinities;
}

/* Maps any float but NaN to an integer that has the same order. It has no branch on the sign, which
 * would be unpredictable. */
STREW_DETAIL_C_FUNCTION uint64_t strew_detail_rank(uint64_t bits,
                                                   struct strew_detail_format format) {
  const uint64_t sign_bit = strew_detail_sign_bit(format);
  const uint64_t negative = bits >> (format.exponent_bits + format.mantissa_bits);
  return bits ^ (sign_bit | (sign_bit - negative));
}

/* Whether `offered` is the IEEE 754-2019 maximum (or minimum) of the two, and `held` is not. */
STREW_DETAIL_C_FUNCTION bool strew_detail_replaces(uint64_t held, uint64_t offered,
                                                   struct strew_detail_format format,
                                                   bool largest) {
  if (__builtin_expect(strew_detail_is_nan(held, format) || strew_detail_is_nan(offered, format),
                       0)) {
    return !strew_detail_is_nan(held, format);
  }
  const uint64_t held_rank = strew_detail_rank(held, format);
  const uint64_t offered_rank = strew_detail_rank(offered, format);
  return largest ? offered_rank > held_rank : offered_rank < held_rank;
}

/* NOLINTEND(modernize-*) */

#endif /* STREW_ATOMICS_ORDERING_H_ */
