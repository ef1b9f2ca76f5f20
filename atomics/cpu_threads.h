// Runs transform_scatter and the passes over reproducible sums on the CPU.
#pragma once

#include <algorithm>
#include <cstdint>
#include <future>
#include <stdexcept>
#include <thread>
#include <vector>

#include "strew/atomics/arithmetic.h"
#include "strew/atomics/scatter_task.h"
#include "strew/atomics/slot_caches.h"

namespace strew {

// Each pass starts its own threads and waits for them. An exception from the user's function
// reaches the caller once they have all finished.
class CpuThreads {
 public:
  CpuThreads() : threads_(std::max(std::thread::hardware_concurrency(), 1U)) {}

  explicit CpuThreads(int threads) : threads_(threads) {
    if (threads < 1) throw std::invalid_argument("CpuThreads needs at least one thread");
  }

  // Calls body(i) for each i in [0, count).
  template <class Body>
  void for_each(std::int64_t count, const Body& body) const {
    split(count, kElementsPerThread, [&](std::int64_t begin, std::int64_t end, std::uint32_t) {
      for (std::int64_t i = begin; i < end; ++i) body(i);
    });
  }

  // Raises *most to the greatest of body(i), which is an unsigned integer.
  template <class Body, class Word>
  void raise(std::int64_t count, const Body& body, Word* most) const {
    split(count, kItemsPerThread, [&](std::int64_t begin, std::int64_t end, std::uint32_t) {
      Word own = 0;
      for (std::int64_t i = begin; i < end; ++i) own = std::max(own, body(i));
      atomic_max(most, own);
    });
  }

  // A thread owns a range of consecutive items, and a cache.
  template <class Function, class Reducer>
  void scatter(const detail::ScatterTask<Function, Reducer>& task) const {
    split(task.items, kItemsPerThread, [&](std::int64_t begin, std::int64_t end, std::uint32_t id) {
      detail::ThreadCache<Reducer> cache(task.reducer, task.out, id);
      for (std::int64_t item = begin; item < end; ++item) task.run(item, cache);
      cache.flush();
    });
  }

 private:
  // With less work than this, starting a thread costs more than it saves.
  static constexpr std::int64_t kElementsPerThread = 1 << 16;
  static constexpr std::int64_t kItemsPerThread = 1 << 12;

  template <class Work>
  void split(std::int64_t count, std::int64_t grain, const Work& work) const {
    const std::int64_t parts = std::clamp<std::int64_t>(count / grain, 1, threads_);
    const auto run_part = [&](std::int64_t part) {
      const auto start = [&](std::int64_t k) {
        return count / parts * k + std::min(k, count % parts);
      };
      work(start(part), start(part + 1), static_cast<std::uint32_t>(part));
    };
    std::vector<std::future<void>> others;
    for (std::int64_t part = 1; part < parts; ++part) {
      others.push_back(std::async(std::launch::async, run_part, part));
    }
    run_part(0);
    for (std::future<void>& other : others) other.get();
  }

  std::int64_t threads_;
};

}  // namespace strew
