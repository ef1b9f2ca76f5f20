#pragma once

#include "strew/kernels/types/executor.h"

namespace strew::detail {

// The default threads: one pool, started on first use, and again in a child after fork().
Executor& process_pool();

}  // namespace strew::detail
