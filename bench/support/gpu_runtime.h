// One spelling of the CUDA and HIP runtimes, for the benchmarks, tests and examples.
#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define STREW_GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define STREW_GPU(name) cuda##name
#endif

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace strew::support {

inline void require(STREW_GPU(Error_t) error) {
  if (error != STREW_GPU(Success)) throw std::runtime_error(STREW_GPU(GetErrorString)(error));
}

// As kernel<<<grid, block>>>(arguments...), which the simulated GPU's compiler cannot parse.
template <class... Parameters>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block,
            std::decay_t<Parameters>... arguments) {
  void* pointers[] = {static_cast<void*>(&arguments)...};
#ifdef __HIP__
  require(hipLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, pointers, 0, {}));
#else
  require(cudaLaunchKernel(kernel, grid, block, pointers, 0, {}));
#endif
}

// Returns the runtime's error, or an empty string if there is a GPU.
inline std::string why_no_gpu() {
  int device = 0;
  const STREW_GPU(Error_t) error = STREW_GPU(GetDevice)(&device);
  return error == STREW_GPU(Success) ? "" : STREW_GPU(GetErrorString)(error);
}

inline std::shared_ptr<void> allocate_on_gpu(std::size_t bytes) {
  void* block = nullptr;
  require(STREW_GPU(Malloc)(&block, bytes));
  return {block, STREW_GPU(Free)};
}

// Copies between any two of host and device memory.
inline void copy_with_gpu(void* to, const void* from, std::size_t bytes) {
  require(STREW_GPU(Memcpy)(to, from, bytes, STREW_GPU(MemcpyDefault)));
}

}  // namespace strew::support
