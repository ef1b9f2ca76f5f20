#pragma once

#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/fault.h"
#include "strew/kernels/cpu/primitives/machine.h"

namespace strew::detail::cpu {

// Returns the fault of the first place that has one.
Fault run_elementwise(const Machine& machine, const ElementwiseKernel& kernel);

}  // namespace strew::detail::cpu
