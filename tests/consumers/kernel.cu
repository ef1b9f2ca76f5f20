// A user's own kernel on the atomics, as CUDA or as HIP.
#include <cstdio>

#include "strew/atomics/atomics.h"

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

namespace {

__global__ void find_last_thread(float* last) {
  strew::atomic_max(last, static_cast<float>(threadIdx.x));
}

}  // namespace

int main() {
  float* last = nullptr;
  if (GPU(MallocManaged)(&last, sizeof *last) != GPU(Success)) {
    std::puts("no GPU");
    return 0;
  }
  *last = 0;
  find_last_thread<<<1, 256>>>(last);
  if (GPU(DeviceSynchronize)() != GPU(Success)) return 1;
  std::printf("%g\n", *last);
}
