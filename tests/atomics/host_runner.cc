#include "strew/tests/atomics/host_runner.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <new>
#include <stdexcept>
#include <thread>
#include <vector>

namespace strew::test {
namespace {

// Memory that stays shared after a fork.
template <class T>
class Mapped {
 public:
  explicit Mapped(std::size_t count)
      : bytes_(count * sizeof(T) + 1),
        data_(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) {
    if (data_ == MAP_FAILED) throw std::bad_alloc();
  }
  ~Mapped() { munmap(data_, bytes_); }
  Mapped(const Mapped&) = delete;
  Mapped& operator=(const Mapped&) = delete;

  [[nodiscard]] T* data() const { return static_cast<T*>(data_); }

 private:
  std::size_t bytes_;
  void* data_;
};

using Worker = std::function<void(int)>;

void on_threads(int count, const Worker& worker) {
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(worker, i);
  for (std::thread& thread : threads) thread.join();
}

void on_openmp(int count, const Worker& worker) {
#pragma omp parallel for num_threads(count) schedule(static, 1)
  for (int i = 0; i < count; ++i) worker(i);
}

void on_two_processes(const Worker& worker) {
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("fork failed");
  worker(child == 0 ? 1 : 0);
  if (child == 0) _exit(0);
  int status = -1;
  if (waitpid(child, &status, 0) != child || status != 0) {
    throw std::runtime_error("the second process failed");
  }
}

}  // namespace

void HostRunner::run_loop(Bytes& cells, Steps& steps, Loop loop) const {
  const Mapped<std::uint8_t> shared_cells(cells.size());
  const Mapped<Step> shared_steps(steps.size());
  const Mapped<std::atomic<int>> ready(1);
  std::copy(cells.begin(), cells.end(), shared_cells.data());
  std::copy(steps.begin(), steps.end(), shared_steps.data());

  // Workers beyond the cores would take turns, not contend.
  const int workers = kind == processes || std::thread::hardware_concurrency() < 4 ? 2 : 4;
  const Worker worker = [&](int number) {
    Step* const begin = shared_steps.data() + steps.size() * number / workers;
    Step* const end = shared_steps.data() + steps.size() * (number + 1) / workers;
    // A run is short, so page faults come first, and all start together.
    for (volatile Step* step = begin; step != end; ++step) step->result[0] = 0;
    ready.data()->fetch_add(1, std::memory_order_relaxed);
    for (int spins = 0; ready.data()->load(std::memory_order_relaxed) < workers; ++spins) {
      if (spins > 100000) std::this_thread::yield();
    }
    loop(shared_cells.data(), begin, end);
  };
  if (kind == threads) on_threads(workers, worker);
  if (kind == openmp) on_openmp(workers, worker);
  if (kind == processes) on_two_processes(worker);

  std::copy_n(shared_cells.data(), cells.size(), cells.begin());
  std::copy_n(shared_steps.data(), steps.size(), steps.begin());
}

}  // namespace strew::test
