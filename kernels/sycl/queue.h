// Enqueues one op's kernels, each after everything before it. Failures throw sycl::exception.
#pragma once

#include <algorithm>
#include <cstdint>
#include <sycl/sycl.hpp>
#include <utility>
#include <variant>

#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/problem.h"

namespace strew::detail::on_sycl {

// Makes later commands wait for earlier ones, as they always do on an in-order queue.
inline void keep_order(sycl::queue& queue) {
  if (!queue.is_in_order()) queue.ext_oneapi_submit_barrier();
}

class Queue {
 public:
  Queue(sycl::queue queue, FaultRecord faults) : queue_(std::move(queue)), faults_(faults) {}

  [[nodiscard]] FaultRecord faults() const { return faults_; }

  [[nodiscard]] CheckedIndex index_of(const Problem& problem) const {
    return {std::get<IndexMap>(problem.map), problem.slots, problem.op, faults_};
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
