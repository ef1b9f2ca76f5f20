#include "strew/python/native/thread_count.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "strew/ops/thread_pool.h"

namespace strew::python {
namespace {

int within_cores(long count) {
  const int cores = ThreadPool::available_cores();
  return count > 0 ? static_cast<int>(std::min<long>(count, cores)) : cores;
}

// OpenMP allows a list such as "4,2", whose first entry is for the outermost level. As OpenMP's
// runtimes do, this ignores a value that is not a positive number.
long count_in_environment() {
  const char* const text = std::getenv("OMP_NUM_THREADS");
  return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

// It is 0 until the first call. Finding the cores reads files, so that is not done for each call.
std::atomic<int> current_count = 0;

}  // namespace

int thread_count() {
  if (int unset = 0; current_count == unset)
    current_count.compare_exchange_strong(unset, within_cores(count_in_environment()));
  return current_count;
}

void set_thread_count(int count) { current_count = within_cores(count); }

}  // namespace strew::python
