// How a framework lends its threads to the CPU ops.
#pragma once

#include <cstddef>
#include <functional>

namespace strew {

// It is called from every thread that runs an op, and must not throw.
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

}  // namespace strew
