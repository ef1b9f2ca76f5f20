#pragma once

#include "strew/kernels/types/allocator.h"

namespace strew::detail {

// The default source of scratch memory on the CPU.
Allocator& host_allocator();

}  // namespace strew::detail
