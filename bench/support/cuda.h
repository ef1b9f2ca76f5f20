#pragma once

#include <cuda_runtime.h>

#include <stdexcept>

namespace strew::support {

inline void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

// Queues a kernel that reads every byte once. `data` is aligned to 16 bytes.
void read_on_gpu(const void* data, std::size_t bytes);

}  // namespace strew::support
