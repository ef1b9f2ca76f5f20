// Enqueues one op's kernels, each after everything before it. Failures throw sycl::exception.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <sycl/sycl.hpp>
#include <utility>
#include <variant>

#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/problem.h"

namespace strew::detail::on_sycl {

// Runs work(), and returns any exception as a fault, whose text lasts until this thread's next one.
template <class Work>
Fault attempt(Work work) {
  try {
    work();
    return {};
  } catch (const sycl::exception& error) {
    thread_local std::string text;
    text = error.what();
    // The device may lack a feature, such as f64 or 64-bit atomics.
    const bool lacking = error.code() == sycl::errc::kernel_not_supported ||
                         error.code() == sycl::errc::feature_not_supported;
    return {lacking ? Fault::unimplemented : Fault::device, text.c_str()};
  }
}

// Not queue::ext_oneapi_submit_barrier(), which DPC++ 2025.3 can crash in if threads share a queue
// that is in order.
inline sycl::event barrier(sycl::queue& queue) {
  return queue.submit([](sycl::handler& handler) { handler.ext_oneapi_barrier(); });
}

// Makes later commands wait for earlier ones, as they always do on an in-order queue.
inline void keep_order(sycl::queue& queue) {
  if (!queue.is_in_order()) barrier(queue);
}

class Queue {
 public:
  Queue(sycl::queue queue, FaultRecord faults) : queue_(std::move(queue)), faults_(faults) {}

  [[nodiscard]] FaultRecord faults() const { return faults_; }

  [[nodiscard]] CheckedIndex index_of(const Problem& problem) const {
    return {problem.index(), problem.slots, problem.op, faults_};
  }

  // Calls body(0) to body(count - 1) on the device.
  template <class Body>
  void for_each(std::int64_t count, const Body& body) {
    // The compiler assumes that a range fits in an int.
    constexpr std::int64_t kMostItems = std::int64_t{1} << 30;
    keep_order(queue_);
    for (std::int64_t first = 0; first < count; first += kMostItems) {
      queue_.parallel_for(sycl::range<1>(std::min(count - first, kMostItems)),
                          [=](sycl::id<1> item) { body(first + item[0]); });
    }
    keep_order(queue_);
  }

 private:
  sycl::queue queue_;
  FaultRecord faults_;
};

}  // namespace strew::detail::on_sycl
