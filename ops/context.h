#pragma once

#include <memory>

#include "strew/kernels/common/resources.h"
#include "strew/ops/status.h"

struct CUstream_st;  // cudaStream_t is a pointer to this.

namespace strew {
namespace detail {
class Backend;
struct ContextAccess;
}  // namespace detail

// Where ops run, and where their scratch memory comes from. It is cheap to copy, and any number of
// threads may share one. What it is lent must outlive it; null picks the default.
class Context {
 public:
  // The default executor is one thread pool for the process, as large as its affinity and quota.
  static Context cpu(Executor* executor = nullptr, Allocator* allocator = nullptr);

  // For the calling thread's current device. Ops only enqueue work on `stream`.
  static Context cuda(CUstream_st* stream = nullptr, Allocator* allocator = nullptr);

  // Why the context cannot be used, such as there being no GPU. Every op on it returns this.
  [[nodiscard]] const Status& status() const { return status_; }

  // Waits for the stream, then reports and clears any error that a kernel on this device has met.
  // CPU ops report their errors themselves.
  Status check() const;

 private:
  friend struct detail::ContextAccess;
  Context() = default;

  std::shared_ptr<const detail::Backend> backend_;
  std::shared_ptr<Allocator> own_allocator_;
  Allocator* allocator_ = nullptr;
  Status status_;
};

}  // namespace strew
