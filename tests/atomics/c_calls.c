#include "strew/tests/atomics/c_calls.h"

#include <string.h>

#include "strew/atomics/c_atomics.h"

#define THREE_FORMS(number, op_name, name)                                                     \
  if (op == (number) && form == 0) strew_atomic_##op_name##_##name(cell, value);               \
  if (op == (number) && form == 1) value = strew_atomic_fetch_##op_name##_##name(cell, value); \
  if (op == (number) && form == 2) value = strew_atomic_##op_name##_fetch_##name(cell, value);

#define DEFINE_CALL(name, T)                                               \
  uint64_t c_call_##name(int op, int form, void* cell, uint64_t operand) { \
    T value = 0;                                                           \
    memcpy(&value, &operand, sizeof value);                                \
    THREE_FORMS(0, add, name)                                              \
    THREE_FORMS(1, min, name)                                              \
    THREE_FORMS(2, max, name)                                              \
    memcpy(&operand, &value, sizeof value);                                \
    return operand;                                                        \
  }

DEFINE_CALL(f64, double)
DEFINE_CALL(f32, float)
DEFINE_CALL(f16, uint16_t)
DEFINE_CALL(bf16, uint16_t)
DEFINE_CALL(f8e4m3, uint8_t)
DEFINE_CALL(f8e5m2, uint8_t)
DEFINE_CALL(f8e4m3fnuz, uint8_t)
DEFINE_CALL(f8e5m2fnuz, uint8_t)
