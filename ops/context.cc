#include "strew/ops/context.h"

#include "strew/kernels/cpu/backend.h"
#include "strew/ops/errors.h"
#include "strew/ops/host_allocator.h"
#include "strew/ops/thread_pool.h"

#ifdef STREW_WITH_CUDA
#include "strew/kernels/gpu/backend.h"
#endif

namespace strew {
namespace {

Executor& default_executor() {
  // Never destroyed, so that ops still work in other objects' destructors.
  static auto& pool = *new ThreadPool(ThreadPool::available_cores());
  return pool;
}

}  // namespace

Context Context::cpu(Executor* executor, Allocator* allocator) {
  Context context;
  context.backend_ =
      detail::cpu::make_backend(executor != nullptr ? *executor : default_executor());
  context.allocator_ = allocator != nullptr ? allocator : &detail::host_allocator();
  return context;
}

Context Context::cuda([[maybe_unused]] CUstream_st* stream, [[maybe_unused]] Allocator* allocator) {
  Context context;
#ifdef STREW_WITH_CUDA
  const detail::gpu::Connection connection = detail::gpu::connect(stream);
  context.backend_ = connection.backend;
  context.own_allocator_ = connection.allocator;
  context.allocator_ = allocator != nullptr ? allocator : connection.allocator.get();
  context.status_ = detail::to_status(connection.fault);
#else
  context.status_ = {Status::Code::unimplemented, "this build of Strew has no CUDA back end"};
#endif
  return context;
}

Status Context::check() const {
  return status_.ok() ? detail::to_status(backend_->drain()) : status_;
}

}  // namespace strew
