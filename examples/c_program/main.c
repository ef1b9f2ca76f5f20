/* Four threads keep a sum in f64 and a maximum in bf16, in plain C. */
#include <stdint.h>
#include <stdio.h>
#include <threads.h>

#include "strew/atomics/c_atomics.h"

static double sum;
static uint16_t largest; /* The bits of a bf16. */

static int work(void* unused) {
  (void)unused;
  for (int i = 1; i <= 100000; ++i) {
    strew_atomic_add_f64(&sum, i);
    strew_atomic_max_bf16(&largest, strew_bf16_from_f64(i));
  }
  return 0;
}

int main(void) {
  thrd_t threads[4];
  for (int i = 0; i < 4; ++i) {
    if (thrd_create(&threads[i], work, NULL) != thrd_success) return 1;
  }
  for (int i = 0; i < 4; ++i) thrd_join(threads[i], NULL);
  printf("sum %.0f, largest %g\n", sum, strew_bf16_to_f32(largest));
  return sum == 20000200000.0 && strew_bf16_to_f32(largest) == 99840 ? 0 : 1;
}
