#pragma once

#include <cstdint>

#include "strew/ops/ops.h"

namespace strew::support {

// Calls body(begin, end) for one piece of [0, count) on each of the executor's threads.
template <class Body>
void in_parallel(Executor& executor, std::int64_t count, const Body& body) {
  const int parts = executor.concurrency();
  executor.run(parts, [&](int part) { body(count * part / parts, count * (part + 1) / parts); });
}

// This form uses every core, and is for making and checking data.
template <class Body>
void in_parallel(std::int64_t count, const Body& body) {
  ThreadPool pool(count < (1 << 18) ? 1 : ThreadPool::available_cores());
  in_parallel(pool, count, body);
}

}  // namespace strew::support
