#pragma once

#include <memory>
#include <utility>

#include "strew/kernels/types/allocator.h"
#include "strew/kernels/types/executor.h"
#include "strew/ops/status.h"

// cudaStream_t and hipStream_t are pointers to these.
struct CUstream_st;
struct ihipStream_t;

namespace strew {
namespace detail {
class Backend;
struct Connection;
struct ContextAccess;
}  // namespace detail

// Where ops run, and where their scratch memory comes from. It is cheap to copy, and any number of
// threads may share one. An executor or allocator must outlive it, and null picks the default.
class Context {
 public:
  // The default executor is one thread pool for the process, as large as its affinity and quota.
  static Context cpu(Executor* executor = nullptr, Allocator* allocator = nullptr);

  // For the calling thread's current device. Ops only enqueue work on `stream`.
  static Context cuda(CUstream_st* stream = nullptr, Allocator* allocator = nullptr);
  static Context hip(ihipStream_t* stream = nullptr, Allocator* allocator = nullptr);

  // Takes a sycl::queue, in order or not, and keeps a copy. Ops take USM pointers and only enqueue
  // work, which follows what the queue already holds.
  template <class Queue, class = decltype(std::declval<const Queue&>().is_in_order())>
  static Context sycl(const Queue& queue, Allocator* allocator = nullptr) {
    return on_sycl_queue(&queue, allocator);
  }

  // Why the context cannot be used, such as there being no GPU. Every op on it returns this.
  [[nodiscard]] const Status& status() const { return status_; }

  // Waits for the stream, then reports and clears any error that a kernel on this device has met.
  // CPU ops report their errors themselves.
  Status check() const;

  // The same on CUDA and HIP for the kernels that have run by now, with no wait.
  Status poll() const;

 private:
  friend struct detail::ContextAccess;
  Context() = default;
  Context(const detail::Connection& connection, Allocator* allocator);
  static Context on_sycl_queue(const void* queue, Allocator* allocator);

  std::shared_ptr<const detail::Backend> backend_;
  std::shared_ptr<Allocator> own_allocator_;
  Allocator* allocator_ = nullptr;
  bool knows_memory_ = false;
  Status status_;
};

}  // namespace strew
