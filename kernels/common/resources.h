// What a framework can lend to the ops: its threads and its memory.
#pragma once

#include <cstddef>
#include <functional>

namespace strew {

// Both classes are called from every thread that runs an op, and must not throw.
class Executor {
 public:
  virtual ~Executor() = default;

  // How many tasks run at once.
  [[nodiscard]] virtual int concurrency() const = 0;

  // Calls task(0) to task(count - 1), in any order on any threads, and returns when all have.
  // Tasks never wait for each other.
  virtual void run(int count, const std::function<void(int)>& task) = 0;

  // The least work, in bytes moved, that repays waking a thread.
  [[nodiscard]] virtual std::size_t grain_bytes() const { return std::size_t{1} << 20; }
};

// Scratch memory. An op makes at most one allocation, before it writes anything. On a GPU the block
// is released while kernels that use it are still queued, so reuse must follow the stream's order.
class Allocator {
 public:
  static constexpr std::size_t kAlignment = 256;

  virtual ~Allocator() = default;

  // Returns null on failure.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void deallocate(void* block, std::size_t bytes) = 0;
};

}  // namespace strew
