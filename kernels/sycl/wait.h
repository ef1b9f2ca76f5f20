// Waits for all that a queue holds, from any number of threads.
#pragma once

#include <chrono>
#include <list>
#include <mutex>
#include <sycl/sycl.hpp>

#include "strew/kernels/sycl/queue.h"

namespace strew::detail::on_sycl {

// A barrier can end just before a worker of the OpenCL CPU runtime lets go of an out-of-order
// queue, and a worker that is left with the last reference waits for itself forever. Nothing shows
// when it has let go, so this keeps a reference until a call that comes long after.
inline void keep_past_workers(const sycl::queue& queue) {
  using Clock = std::chrono::steady_clock;
  struct Kept {
    sycl::queue queue;
    Clock::time_point until;
  };
  // Never destroyed: the runtime may have shut down before static destructors run.
  static auto& kept = *new std::list<Kept>;
  static auto& mutex = *new std::mutex;

  std::list<Kept> expired;  // Outlives the lock, since a queue's end can call its error handler.
  const std::scoped_lock lock(mutex);
  const Clock::time_point now = Clock::now();
  kept.push_back({queue, now + std::chrono::seconds(1)});
  while (kept.front().until < now) expired.splice(expired.end(), kept, kept.begin());
}

// Not queue::wait(). If threads share a queue that is out of order, that can return early, and let
// kernels pass barriers.
inline void wait_for(sycl::queue& queue) {
  barrier(queue).wait();
  if (!queue.is_in_order() && queue.get_backend() == sycl::backend::opencl) {
    keep_past_workers(queue);
  }
}

}  // namespace strew::detail::on_sycl
