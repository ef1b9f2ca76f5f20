// The path that every op takes once its arguments are checked: choose, size, allocate, run.
#pragma once

#include <functional>

#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/problem.h"
#include "strew/ops/context.h"
#include "strew/ops/staging.h"
#include "strew/ops/status.h"

namespace strew::detail {

struct ContextAccess {
  static const Backend& backend(const Context& context) { return *context.backend_; }
  static Allocator& allocator(const Context& context) { return *context.allocator_; }
};

// Brings an op's arguments to the one form. It is called again if they needed staging.
using Describe = std::function<Problem(Staging&)>;

Status execute(const Context& context, Strategy requested, Strategy* chosen,
               const Describe& describe);

}  // namespace strew::detail
