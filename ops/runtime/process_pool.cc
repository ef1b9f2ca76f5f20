#include "strew/ops/runtime/process_pool.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <new>

#include "strew/ops/thread_pool.h"

namespace strew::detail {
namespace {

// Never destroyed, so that ops still work in other objects' destructors.
std::atomic<ThreadPool*> current_pool = nullptr;

class ProcessPool final : public Executor {
 public:
  // A forked child has none of the pool's threads, and one of them may have held its locks.
  ProcessPool() {
    pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });
  }

  [[nodiscard]] int concurrency() const override { return threads_; }

  void run(int count, const std::function<void(int)>& task) override {
    if (ThreadPool* const pool = started()) return pool->run(count, task);
    for (int number = 0; number < count; ++number) task(number);
  }

 private:
  using Clock = std::chrono::steady_clock;

  // Null if the system refuses the threads for now. A failed attempt briefly takes every thread
  // that the system can spare, so it is not repeated for a while.
  [[nodiscard]] ThreadPool* started() try {
    ThreadPool* pool = current_pool;
    if (pool != nullptr) return pool;
    if (Clock::now().time_since_epoch() < next_attempt_.load()) return nullptr;
    auto fresh = std::make_unique<ThreadPool>(threads_);
    if (fresh->concurrency() < threads_) {
      next_attempt_ = Clock::now().time_since_epoch() + std::chrono::seconds(10);
      return nullptr;
    }
    return current_pool.compare_exchange_strong(pool, fresh.get()) ? fresh.release() : pool;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }

  int threads_ = ThreadPool::available_cores();
  std::atomic<Clock::duration> next_attempt_ = Clock::duration::min();
};

}  // namespace

Executor& process_pool() {
  static auto& pool = *new ProcessPool;
  return pool;
}

}  // namespace strew::detail
