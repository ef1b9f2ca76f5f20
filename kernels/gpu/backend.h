// The GPU back end's front, which host compilers can include.
#pragma once

#include <memory>

#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/fault.h"
#include "strew/kernels/common/resources.h"

namespace strew::detail::gpu {

struct Connection {
  std::shared_ptr<const Backend> backend;
  std::shared_ptr<Allocator> allocator;  // Ordered by the stream.
  Fault fault;                           // If set, there is neither.
};

// Connects to the calling thread's current device, to which `stream` belongs.
Connection connect(void* stream);

}  // namespace strew::detail::gpu
