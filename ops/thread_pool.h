#pragma once

#include <functional>
#include <memory>

#include "strew/kernels/types/executor.h"

namespace Eigen {
class ThreadPoolInterface;
}  // namespace Eigen

namespace strew {

// An Executor on an Eigen thread pool. The calling thread takes tasks too, and waits only for tasks
// that have started, so an op may be called from one of the pool's own threads. A helper
// spins for 0.2 ms after its last task, in case more follow.
class ThreadPool : public Executor {
 public:
  // Makes a pool of its own. The calling thread is one of the `threads`, and the only one if the
  // system refuses the others.
  explicit ThreadPool(int threads);

  // Borrows a pool, which must outlive this.
  explicit ThreadPool(Eigen::ThreadPoolInterface& pool);

  ~ThreadPool() override;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  // The cores that this process may use, by its affinity and its control group's quota.
  static int available_cores();

  [[nodiscard]] int concurrency() const override { return threads_; }
  void run(int count, const std::function<void(int)>& task) override;

 private:
  class Board;

  std::shared_ptr<Board> board_;
  std::unique_ptr<Eigen::ThreadPoolInterface> owned_;
  Eigen::ThreadPoolInterface* pool_;
  int threads_;
};

}  // namespace strew
