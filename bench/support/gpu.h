#pragma once

#include <cstddef>

#include "strew/bench/support/gpu_runtime.h"
#include "strew/ops/ops.h"

namespace strew::support {

inline Context gpu_context_on(STREW_GPU(Stream_t) stream, Allocator* allocator = nullptr) {
#ifdef __HIP__
  return Context::hip(stream, allocator);
#else
  return Context::cuda(stream, allocator);
#endif
}

// Queues a kernel that reads every byte once. `data` is aligned to 16 bytes.
void read_on_gpu(const void* data, std::size_t bytes);

}  // namespace strew::support
