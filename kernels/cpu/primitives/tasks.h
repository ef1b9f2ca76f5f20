// Splitting work among an executor's threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include "strew/kernels/common/float_mode.h"
#include "strew/kernels/types/executor.h"

namespace strew::detail::cpu {

// Bounds the per-task results that strategies keep on the stack.
inline constexpr int kMaxThreads = 256;

struct Range {
  std::int64_t begin;
  std::int64_t end;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
};

// The `part`th of `parts` nearly equal pieces of [0, total).
inline Range share(std::int64_t total, std::int64_t parts, std::int64_t part) {
  const auto start = [&](std::int64_t i) { return total / parts * i + std::min(i, total % parts); };
  return {start(part), start(part + 1)};
}

// How many threads to wake for work that moves `bytes`.
inline int threads_for(const Executor& executor, std::int64_t bytes) {
  const auto grain = std::max<std::int64_t>(static_cast<std::int64_t>(executor.grain_bytes()), 1);
  const int available = std::clamp(executor.concurrency(), 1, kMaxThreads);
  return static_cast<int>(std::clamp<std::int64_t>(bytes / grain, 1, available));
}

// A single task runs on the calling thread, without the executor.
template <class Task>
void run_tasks(Executor& executor, int count, const Task& task) {
  if (count == 1) {
    task(0);
  } else {
    const auto in_default_mode = [&task](int number) {
      const DefaultFloatMode mode;
      task(number);
    };
    executor.run(count, std::cref(in_default_mode));
  }
}

// Calls body(thread, share) for each thread's share of [0, total).
template <class Body>
void run_shares(Executor& executor, int threads, std::int64_t total, const Body& body) {
  run_tasks(executor, threads, [&](int thread) { body(thread, share(total, threads, thread)); });
}

// Calls body(piece) for consecutive pieces of `range`, each at most `most` long.
template <class Body>
void for_each_piece(Range range, std::int64_t most, Body body) {
  for (std::int64_t begin = range.begin; begin < range.end; begin += most) {
    body(Range{begin, std::min(begin + most, range.end)});
  }
}

}  // namespace strew::detail::cpu
