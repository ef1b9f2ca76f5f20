#include "strew/ops/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <fstream>
#include <future>
#include <mutex>
#include <new>
#include <thread>
#include <unsupported/Eigen/CXX11/ThreadPool>
#include <utility>
#include <vector>

namespace strew {
namespace {

// An op is several short phases, and waking a sleeping thread can take as long as one of them.
constexpr std::chrono::microseconds kPatience(200);

// Returns whether `ready` came true in time.
template <class Ready>
bool spin_until(Ready ready) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!ready()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

// The tasks of one call to run(). A helper may hold them long after that call has returned.
class TaskBatch {
 public:
  TaskBatch(int count, const std::function<void(int)>& task) : count_(count), task_(task) {}

  [[nodiscard]] bool has_tasks() const { return next_ < count_; }

  void work() {
    for (int number = next_++; number < count_; number = next_++) {
      task_(number);
      if (++done_ == count_) {
        const std::scoped_lock lock(mutex_);
        finished_.notify_one();
      }
    }
  }

  void wait() {
    const auto is_done = [&] { return done_ == count_; };
    if (spin_until(is_done)) return;
    std::unique_lock lock(mutex_);
    finished_.wait(lock, is_done);
  }

 private:
  const int count_;
  const std::function<void(int)>& task_;
  std::atomic<int> next_ = 0;
  std::atomic<int> done_ = 0;
  std::mutex mutex_;
  std::condition_variable finished_;
};

// If one of its threads fails to start, Eigen's pool waits for ever on the others. So none of them
// goes to work until all have started.
struct GatedThreads : Eigen::StlThreadEnvironment {
  std::promise<bool>* outcome;  // Only while the pool is constructed.
  std::shared_future<bool> all_started;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): Eigen calls it by this name.
  [[nodiscard]] EnvThread* CreateThread(std::function<void()> work) const {
    try {
      return new EnvThread([go = all_started, work = std::move(work)] {
        if (go.get()) work();
      });
    } catch (...) {
      outcome->set_value(false);
      throw;
    }
  }
};

// Null if the system refuses the threads or their memory.
std::unique_ptr<Eigen::ThreadPoolInterface> start_threads(int count) try {
  std::promise<bool> outcome;
  auto pool = std::make_unique<Eigen::ThreadPoolTempl<GatedThreads>>(
      count, GatedThreads{{}, &outcome, outcome.get_future()});
  outcome.set_value(true);
  return pool;
} catch (const std::exception&) {
  return nullptr;
}

// Infinite where there is no quota: version 2 then says "max", and version 1 says -1.
double quota_in_cores() {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period)) {
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::ceil(quota / period) : HUGE_VAL;
}

}  // namespace

// The calls in progress. Helpers share ownership of it, since those of a borrowed pool may outlive
// the ThreadPool.
class ThreadPool::Board {
 public:
  // Returns how many helpers the caller must start, to have `wanted` of them.
  int post(const std::shared_ptr<TaskBatch>& batch, int wanted) {
    const std::unique_lock lock = acquire();
    batches_.push_back(batch);
    ++postings_;
    const int missing = std::max(wanted - helpers_, 0);
    helpers_ += missing;
    return missing;
  }

  void forget_helpers(int count) {
    const std::unique_lock lock = acquire();
    helpers_ -= count;
  }

  void remove(const std::shared_ptr<TaskBatch>& batch) {
    const std::unique_lock lock = acquire();
    batches_.erase(std::find(batches_.begin(), batches_.end(), batch));
  }

  // Runs tasks until no call has been posted for a while.
  void help() {
    for (bool patient = true;;) {
      std::unique_lock lock = acquire();
      const auto open =
          std::find_if(batches_.begin(), batches_.end(),
                       [](const std::shared_ptr<TaskBatch>& batch) { return batch->has_tasks(); });
      if (open != batches_.end()) {
        // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it outlives the lock.
        const std::shared_ptr<TaskBatch> batch = *open;
        lock.unlock();
        batch->work();
        patient = true;
      } else if (patient) {
        const unsigned seen = postings_;
        lock.unlock();
        patient = spin_until([&] { return postings_ != seen; });
      } else {
        --helpers_;
        return;
      }
    }
  }

 private:
  // This spins first: the helpers all come at once, and each holds the lock for less time than a
  // thread takes to fall asleep.
  std::unique_lock<std::mutex> acquire() {
    std::unique_lock lock(mutex_, std::defer_lock);
    if (!spin_until([&] { return lock.try_lock(); })) lock.lock();
    return lock;
  }

  std::mutex mutex_;
  std::vector<std::shared_ptr<TaskBatch>> batches_;
  std::atomic<unsigned> postings_ = 0;
  int helpers_ = 0;
};

ThreadPool::ThreadPool(int threads)
    : board_(std::make_shared<Board>()),
      owned_(threads > 1 ? start_threads(threads - 1) : nullptr),
      pool_(owned_.get()),
      threads_(owned_ ? threads : 1) {}

ThreadPool::ThreadPool(Eigen::ThreadPoolInterface& pool)
    : board_(std::make_shared<Board>()), pool_(&pool), threads_(std::max(pool.NumThreads(), 1)) {}

ThreadPool::~ThreadPool() = default;

int ThreadPool::available_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(static_cast<int>(std::min<double>(cores, quota_in_cores())), 1);
}

// An op may be half way through its output, so if the heap fails, the op goes on with fewer
// helpers.
void ThreadPool::run(int count, const std::function<void(int)>& task) {
  std::shared_ptr<TaskBatch> batch;
  int missing = 0;
  try {
    batch = std::make_shared<TaskBatch>(count, task);
    missing = board_->post(batch, std::min(count, threads_) - 1);
  } catch (const std::bad_alloc&) {
    for (int number = 0; number < count; ++number) task(number);
    return;
  }
  try {
    for (; missing > 0; --missing) pool_->Schedule([board = board_] { board->help(); });
  } catch (const std::bad_alloc&) {
    board_->forget_helpers(missing);
  }
  batch->work();
  board_->remove(batch);
  batch->wait();
}

}  // namespace strew
