// The parts of a Context that are not for Strew's users.
#pragma once

#include <memory>
#include <utility>

#include "strew/kernels/common/backend.h"
#include "strew/ops/context.h"

namespace strew::detail {

struct ContextAccess {
  static const Backend& backend(const Context& context) { return *context.backend_; }
  static Allocator& allocator(const Context& context) { return *context.allocator_; }

  static Context on(const Connection& connection, Allocator* allocator) {
    return {connection, allocator};
  }

  // The same context on another back end, such as a test's stand-in.
  static Context with_backend(Context context, std::shared_ptr<const Backend> backend) {
    context.backend_ = std::move(backend);
    return context;
  }

  // The caller has checked where each tensor lies, so the runtime need not be asked, which is slow.
  static Context knowing_memory(Context context) {
    context.knows_memory_ = true;
    return context;
  }
  static bool reaches(const Context& context, const void* address) {
    return context.knows_memory_ || backend(context).reaches(address);
  }
};

}  // namespace strew::detail
