#pragma once

#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/fault.h"
#include "strew/kernels/cpu/machine.h"

namespace strew::detail::cpu {

// Returns the fault of the first place that has one.
Fault run_job(const Machine& machine, const Job& job);

}  // namespace strew::detail::cpu
