/* Lock-free, relaxed float atomics for host code in C11, with nothing to link.
 *
 *   void strew_atomic_OP_FORMAT(T* address, T value);
 *   T strew_atomic_fetch_OP_FORMAT(T* address, T value);   returns the previous value
 *   T strew_atomic_OP_fetch_FORMAT(T* address, T value);   returns the new value
 *
 * OP is add, min or max. min and max propagate NaN, and take -0 to be less than +0.
 *
 *   FORMAT                                   T
 *   f64, f32                                 double, float
 *   f16, bf16                                uint16_t, the bit pattern
 *   f8e4m3, f8e5m2, f8e4m3fnuz, f8e5m2fnuz   uint8_t, the bit pattern
 *
 * The narrow formats also have strew_FORMAT_from_f32, strew_FORMAT_from_f64 and
 * strew_FORMAT_to_f32.
 *
 * It uses the builtins of GCC and clang. <stdatomic.h> would not take plain memory, and clang's
 * defines macros with the names of Strew's C++ functions. */
#ifndef STREW_ATOMICS_C_ATOMICS_H_
#define STREW_ATOMICS_C_ATOMICS_H_

#include <stdbool.h>
#include <stdint.h>

#include "strew/atomics/convert.h"
#include "strew/atomics/ieee.h"
#include "strew/atomics/ordering.h"

/* NOLINTBEGIN(modernize-*, bugprone-macro-parentheses, *const*): this is C,
 * and the macros take types. */

#define STREW_DETAIL_HOST_FUNCTION static inline __attribute__((always_inline, unused))

/* The empty assembly hides where the operand came from, or the compiler could fuse the caller's
 * multiplication with the add. */
#define STREW_DETAIL_C_OPERATION(op, name, T, Bits)                                                \
  STREW_DETAIL_HOST_FUNCTION T strew_detail_update_##op##_##name(volatile T* address, T value,     \
                                                                 bool returns_after) {             \
    volatile Bits* const word = (volatile Bits*)address;                                           \
    Bits before = __atomic_load_n(word, __ATOMIC_RELAXED);                                         \
    Bits operand = 0;                                                                              \
    Bits after = 0;                                                                                \
    __builtin_memcpy(&operand, &value, sizeof operand);                                            \
    __asm__("" : "+r"(operand));                                                                   \
    do {                                                                                           \
      after = strew_detail_##op##_##name(before, operand);                                         \
    } while (after != before && !__atomic_compare_exchange_n(word, &before, after, true,           \
                                                             __ATOMIC_RELAXED, __ATOMIC_RELAXED)); \
    __builtin_memcpy(&value, returns_after ? &after : &before, sizeof value);                      \
    return value;                                                                                  \
  }                                                                                                \
  STREW_DETAIL_HOST_FUNCTION void strew_atomic_##op##_##name(volatile T* address, T value) {       \
    strew_detail_update_##op##_##name(address, value, false);                                      \
  }                                                                                                \
  STREW_DETAIL_HOST_FUNCTION T strew_atomic_fetch_##op##_##name(volatile T* address, T value) {    \
    return strew_detail_update_##op##_##name(address, value, false);                               \
  }                                                                                                \
  STREW_DETAIL_HOST_FUNCTION T strew_atomic_##op##_fetch_##name(volatile T* address, T value) {    \
    return strew_detail_update_##op##_##name(address, value, true);                                \
  }

/* strew_detail_add_NAME, which adds two bit patterns, must be defined before this is used. */
#define STREW_DETAIL_C_ATOMICS(name, FORMAT, T, Bits)                                \
  STREW_DETAIL_HOST_FUNCTION Bits strew_detail_min_##name(Bits held, Bits offered) { \
    const struct strew_detail_format format = STREW_DETAIL_##FORMAT;                 \
    return strew_detail_replaces(held, offered, format, false) ? offered : held;     \
  }                                                                                  \
  STREW_DETAIL_HOST_FUNCTION Bits strew_detail_max_##name(Bits held, Bits offered) { \
    const struct strew_detail_format format = STREW_DETAIL_##FORMAT;                 \
    return strew_detail_replaces(held, offered, format, true) ? offered : held;      \
  }                                                                                  \
  STREW_DETAIL_C_OPERATION(add, name, T, Bits)                                       \
  STREW_DETAIL_C_OPERATION(min, name, T, Bits)                                       \
  STREW_DETAIL_C_OPERATION(max, name, T, Bits)

#define STREW_DETAIL_C_WIDE(name, FORMAT, T, Bits)                          \
  STREW_DETAIL_HOST_FUNCTION Bits strew_detail_add_##name(Bits a, Bits b) { \
    const struct strew_detail_format format = STREW_DETAIL_##FORMAT;        \
    Bits bits = 0;                                                          \
    T sum = 0;                                                              \
    T addend = 0;                                                           \
    __builtin_memcpy(&sum, &a, sizeof sum);                                 \
    __builtin_memcpy(&addend, &b, sizeof addend);                           \
    sum += addend;                                                          \
    __builtin_memcpy(&bits, &sum, sizeof bits);                             \
    if (strew_detail_sum_is_right(a, b, bits, format)) return bits;         \
    return (Bits)strew_detail_sum(a, b, format);                            \
  }                                                                         \
  STREW_DETAIL_C_ATOMICS(name, FORMAT, T, Bits)

#define STREW_DETAIL_C_NARROW(name, FORMAT, Bits)                           \
  STREW_DETAIL_HOST_FUNCTION Bits strew_##name##_from_f32(float value) {    \
    const struct strew_detail_format format = STREW_DETAIL_##FORMAT;        \
    return (Bits)strew_detail_from_f32(value, format, false);               \
  }                                                                         \
  STREW_DETAIL_HOST_FUNCTION Bits strew_##name##_from_f64(double value) {   \
    const struct strew_detail_format format = STREW_DETAIL_##FORMAT;        \
    return (Bits)strew_detail_from_f64(value, format, false);               \
  }                                                                         \
  STREW_DETAIL_HOST_FUNCTION float strew_##name##_to_f32(Bits bits) {       \
    const struct strew_detail_format format = STREW_DETAIL_##FORMAT;        \
    return strew_detail_to_f32(bits, format);                               \
  }                                                                         \
  STREW_DETAIL_HOST_FUNCTION Bits strew_detail_add_##name(Bits a, Bits b) { \
    float terms[2] = {strew_##name##_to_f32(a), strew_##name##_to_f32(b)};  \
    uint32_t words[2] = {0, 0};                                             \
    __builtin_memcpy(words, terms, sizeof words);                           \
    words[0] = strew_detail_add_f32(words[0], words[1]);                    \
    __builtin_memcpy(terms, words, sizeof terms);                           \
    return strew_##name##_from_f32(terms[0]);                               \
  }                                                                         \
  STREW_DETAIL_C_ATOMICS(name, FORMAT, Bits, Bits)

STREW_DETAIL_C_WIDE(f64, F64, double, uint64_t)
STREW_DETAIL_C_WIDE(f32, F32, float, uint32_t)
STREW_DETAIL_C_NARROW(f16, F16, uint16_t)
STREW_DETAIL_C_NARROW(bf16, BF16, uint16_t)
STREW_DETAIL_C_NARROW(f8e4m3, F8E4M3, uint8_t)
STREW_DETAIL_C_NARROW(f8e5m2, F8E5M2, uint8_t)
STREW_DETAIL_C_NARROW(f8e4m3fnuz, F8E4M3FNUZ, uint8_t)
STREW_DETAIL_C_NARROW(f8e5m2fnuz, F8E5M2FNUZ, uint8_t)

#undef STREW_DETAIL_C_NARROW
#undef STREW_DETAIL_C_WIDE
#undef STREW_DETAIL_C_ATOMICS
#undef STREW_DETAIL_C_OPERATION
#undef STREW_DETAIL_HOST_FUNCTION

/* NOLINTEND(modernize-*, bugprone-macro-parentheses, *const*) */

#endif /* STREW_ATOMICS_C_ATOMICS_H_ */
