// Copies between layouts, on an executor's threads.
#pragma once

#include "strew/kernels/common/strided_copy.h"
#include "strew/kernels/cpu/primitives/machine.h"

namespace strew::detail::cpu {

void run_copy(const Machine& machine, const StridedCopy& copy);

}  // namespace strew::detail::cpu
