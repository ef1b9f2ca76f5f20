// How a framework lends its memory to the ops.
#pragma once

#include <cstddef>

namespace strew {

// Scratch memory. An op makes at most one allocation, before it writes anything. On a GPU the block
// is released while kernels that use it are still queued, so reuse must follow the stream's order.
// It is called from every thread that runs an op, and must not throw.
class Allocator {
 public:
  static constexpr std::size_t kAlignment = 256;

  virtual ~Allocator() = default;

  // Returns null on failure.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void deallocate(void* block, std::size_t bytes) = 0;
};

}  // namespace strew
