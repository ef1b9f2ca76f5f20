/* Conversions between float formats, on bit patterns, in C11 that is also C++.
 *
 * Integer arithmetic keeps them independent of the rounding mode and of flush-to-zero. A format is
 * a constant at every call, so each folds to the few instructions that its format needs. */
#ifndef STREW_ATOMICS_CONVERT_H_
#define STREW_ATOMICS_CONVERT_H_

#include "strew/atomics/annotations.h"
#include "strew/atomics/standard.h"

#ifdef __cplusplus
#define STREW_DETAIL_C_FUNCTION STREW_INLINE
#else
#define STREW_DETAIL_C_FUNCTION static STREW_INLINE
#endif

/* NOLINTBEGIN(modernize-*, performance-enum-size, readability-use-std-min-max): this is C. */

/* How a format encodes infinities and NaNs. */
enum strew_detail_specials {
  STREW_DETAIL_IEEE, /* The top exponent holds the infinities and the NaNs. */
  STREW_DETAIL_FN,   /* No infinity; all ones, with either sign, is NaN. */
  STREW_DETAIL_FNUZ  /* No infinity and no -0, whose pattern is the one NaN. */
};

struct strew_detail_format {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  enum strew_detail_specials specials;
};

#define STREW_DETAIL_F64 {11, 52, 1023, STREW_DETAIL_IEEE}
#define STREW_DETAIL_F32 {8, 23, 127, STREW_DETAIL_IEEE}
#define STREW_DETAIL_F16 {5, 10, 15, STREW_DETAIL_IEEE}
#define STREW_DETAIL_BF16 {8, 7, 127, STREW_DETAIL_IEEE}
#define STREW_DETAIL_F8E4M3 {4, 3, 7, STREW_DETAIL_FN}
#define STREW_DETAIL_F8E5M2 {5, 2, 15, STREW_DETAIL_IEEE}
#define STREW_DETAIL_F8E4M3FNUZ {4, 3, 8, STREW_DETAIL_FNUZ}
#define STREW_DETAIL_F8E5M2FNUZ {5, 2, 16, STREW_DETAIL_FNUZ}

STREW_DETAIL_C_FUNCTION uint64_t strew_detail_sign_bit(struct strew_detail_format format) {
  return UINT64_C(1) << (format.exponent_bits + format.mantissa_bits);
}

STREW_DETAIL_C_FUNCTION uint64_t strew_detail_largest_finite(struct strew_detail_format format) {
  const uint64_t all_ones = strew_detail_sign_bit(format) - 1;
  if (format.specials == STREW_DETAIL_FNUZ) return all_ones;
  if (format.specials == STREW_DETAIL_FN) return all_ones - 1;
  return all_ones - (UINT64_C(1) << format.mantissa_bits);
}

/* Returns the quiet NaN with no payload, which is positive if the format's NaNs have a sign. */
STREW_DETAIL_C_FUNCTION uint64_t strew_detail_nan(struct strew_detail_format format) {
  const uint64_t past_finite = strew_detail_largest_finite(format) + 1;
  if (format.specials != STREW_DETAIL_IEEE) return past_finite;
  return past_finite | UINT64_C(1) << (format.mantissa_bits - 1);
}

/* Rounds `bits`, of the IEEE format `from`, to the nearest value of the narrower `to`, ties to
 * even. Overflow gives the largest finite value if `saturate`, else infinity, else NaN. */
STREW_DETAIL_C_FUNCTION uint32_t strew_detail_narrow(uint64_t bits, struct strew_detail_format from,
                                                     struct strew_detail_format to, bool saturate) {
  const uint64_t sign = (bits & strew_detail_sign_bit(from)) ? strew_detail_sign_bit(to) : 0;
  const uint64_t magnitude = bits & (strew_detail_sign_bit(from) - 1);
  if (magnitude > strew_detail_largest_finite(from) + 1) {
    return (uint32_t)(sign | strew_detail_nan(to));
  }

  /* Subnormals share the scale of exponent 1 and lack the leading one. */
  const int stored_exponent = (int)(magnitude >> from.mantissa_bits);
  const int from_exponent = stored_exponent > 1 ? stored_exponent : 1;
  const uint64_t significand = magnitude - ((uint64_t)(from_exponent - 1) << from.mantissa_bits);
  const int ideal_exponent = from_exponent - from.bias + to.bias;
  const int exponent = ideal_exponent > 1 ? ideal_exponent : 1;

  /* Any shift from mantissa_bits + 2 up rounds to zero, so the shift can stop there. */
  int dropped = from.mantissa_bits - to.mantissa_bits + (exponent - ideal_exponent);
  if (dropped > from.mantissa_bits + 2) dropped = from.mantissa_bits + 2;
  const uint64_t odd = (significand >> dropped) & 1;
  const uint64_t rounded = (significand + (UINT64_C(1) << (dropped - 1)) - 1 + odd) >> dropped;

  /* The leading one, and any carry out of the rounding, add into the exponent. */
  const uint64_t result = ((uint64_t)(exponent - 1) << to.mantissa_bits) + rounded;
  const uint64_t largest = strew_detail_largest_finite(to);
  if (result > largest) return (uint32_t)(sign | (saturate ? largest : largest + 1));
  if (result == 0 && to.specials == STREW_DETAIL_FNUZ) return 0;
  return (uint32_t)(sign | result);
}

STREW_DETAIL_C_FUNCTION uint32_t strew_detail_from_f32(float value, struct strew_detail_format to,
                                                       bool saturate) {
  const struct strew_detail_format f32 = STREW_DETAIL_F32;
  uint32_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return strew_detail_narrow(bits, f32, to, saturate);
}

STREW_DETAIL_C_FUNCTION uint32_t strew_detail_from_f64(double value, struct strew_detail_format to,
                                                       bool saturate) {
  const struct strew_detail_format f64 = STREW_DETAIL_F64;
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return strew_detail_narrow(bits, f64, to, saturate);
}

/* This conversion is exact, because f32 holds every value of every narrower format. */
STREW_DETAIL_C_FUNCTION float strew_detail_to_f32(uint32_t bits, struct strew_detail_format from) {
  const struct strew_detail_format f32 = STREW_DETAIL_F32;
  const int shift = f32.mantissa_bits - from.mantissa_bits;
  const uint32_t sign_bit = (uint32_t)strew_detail_sign_bit(from);
  const uint32_t largest = (uint32_t)strew_detail_largest_finite(from);
  const uint32_t magnitude = bits & (sign_bit - 1);
  uint32_t wide = 0;
  float value = 0;

  if (from.exponent_bits == f32.exponent_bits) {
    wide = magnitude << shift;
  } else if (magnitude > largest || (from.specials == STREW_DETAIL_FNUZ && bits == sign_bit)) {
    const bool infinite = from.specials == STREW_DETAIL_IEEE && magnitude == largest + 1;
    wide = (uint32_t)(infinite ? strew_detail_largest_finite(f32) + 1 : strew_detail_nan(f32));
  } else if (magnitude >> from.mantissa_bits) {
    wide = (magnitude << shift) + ((uint32_t)(f32.bias - from.bias) << f32.mantissa_bits);
  } else {
    /* A subnormal here is normal in f32, so this division by a power of two is exact. */
    value = (float)magnitude / (float)(UINT64_C(1) << ((from.bias + from.mantissa_bits - 1) & 63));
    __builtin_memcpy(&wide, &value, sizeof wide);
  }
  wide |= (bits & sign_bit) << (31 - from.exponent_bits - from.mantissa_bits);
  __builtin_memcpy(&value, &wide, sizeof value);
  return value;
}

/* NOLINTEND(modernize-*, performance-enum-size, readability-use-std-min-max) */

#endif /* STREW_ATOMICS_CONVERT_H_ */
