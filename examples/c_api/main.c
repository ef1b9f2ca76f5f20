/* The mean of three values in two slots, through the shared library. */
#include <stdint.h>
#include <stdio.h>

#include "strew/ops/c_api.h"

int main(void) {
  float values[] = {1, 10, 5};
  int64_t slots[] = {1, 0, 1};
  float means[2];
  int64_t sizes[] = {3, 2};
  const DLTensor src = {values, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &sizes[0], NULL, 0};
  const DLTensor index = {slots, {kDLCPU, 0}, 1, {kDLInt, 64, 1}, &sizes[0], NULL, 0};
  const DLTensor out = {means, {kDLCPU, 0}, 1, {kDLFloat, 32, 1}, &sizes[1], NULL, 0};
  const strew_scatter_options options = {
      .size = sizeof options, .reduce = STREW_MEAN, .fill = STREW_FILL_REAL};

  strew_context* context = NULL;
  strew_status status = strew_context_create(NULL, &context);
  if (status == STREW_OK)
    status = strew_scatter(context, &out, (strew_index){.tensor = &index}, &src, &options);
  strew_context_destroy(context);
  if (status != STREW_OK) {
    fprintf(stderr, "%s\n", strew_last_error());
    return 1;
  }
  printf("%g %g\n", means[0], means[1]);
  return means[0] == 10 && means[1] == 3 ? 0 : 1;
}
