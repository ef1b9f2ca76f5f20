#include "strew/ops/context.h"

#include "strew/kernels/cpu/backend.h"
#include "strew/kernels/gpu/backend.h"
#include "strew/kernels/sycl/backend.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/runtime/host_allocator.h"
#include "strew/ops/runtime/process_pool.h"

namespace strew {

Context Context::cpu(Executor* executor, Allocator* allocator) {
  Context context;
  context.backend_ =
      detail::cpu::make_backend(executor != nullptr ? *executor : detail::process_pool());
  context.allocator_ = allocator != nullptr ? allocator : &detail::host_allocator();
  return context;
}

Context::Context(const detail::Connection& connection, Allocator* allocator)
    : backend_(connection.backend),
      own_allocator_(connection.allocator),
      allocator_(allocator != nullptr ? allocator : connection.allocator.get()),
      status_(detail::to_status(connection.fault)) {}

Context Context::cuda(CUstream_st* stream, Allocator* allocator) {
  return {detail::gpu::connect(detail::gpu::Vendor::cuda, stream), allocator};
}

Context Context::hip(ihipStream_t* stream, Allocator* allocator) {
  return {detail::gpu::connect(detail::gpu::Vendor::hip, stream), allocator};
}

Context Context::on_sycl_queue(const void* queue, Allocator* allocator) {
  return {detail::on_sycl::connect(queue), allocator};
}

Status Context::check() const {
  return status_.ok() ? detail::to_status(backend_->drain()) : status_;
}

Status Context::poll() const {
  return status_.ok() ? detail::to_status(backend_->poll()) : status_;
}

}  // namespace strew
