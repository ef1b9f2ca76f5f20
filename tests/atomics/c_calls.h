/* The C header's functions, called from C. */
#ifndef STREW_TESTS_ATOMICS_C_CALLS_H_
#define STREW_TESTS_ATOMICS_C_CALLS_H_

#include <stdint.h> /* NOLINT(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

/* `op` counts add, min, max, and `form` counts plain, fetch_op, op_fetch. Values are bit patterns.
 */
uint64_t c_call_f64(int op, int form, void* cell, uint64_t operand);
uint64_t c_call_f32(int op, int form, void* cell, uint64_t operand);
uint64_t c_call_f16(int op, int form, void* cell, uint64_t operand);
uint64_t c_call_bf16(int op, int form, void* cell, uint64_t operand);
uint64_t c_call_f8e4m3(int op, int form, void* cell, uint64_t operand);
uint64_t c_call_f8e5m2(int op, int form, void* cell, uint64_t operand);
uint64_t c_call_f8e4m3fnuz(int op, int form, void* cell, uint64_t operand);
uint64_t c_call_f8e5m2fnuz(int op, int form, void* cell, uint64_t operand);

#ifdef __cplusplus
}
#endif

#endif /* STREW_TESTS_ATOMICS_C_CALLS_H_ */
