#pragma once

#include "strew/kernels/common/problem.h"
#include "strew/kernels/common/selection.h"
#include "strew/kernels/cpu/primitives/machine.h"

namespace strew::detail::cpu {

// Backend::select for the CPU.
Selection select_strategy(const Machine& machine, const Problem& problem, Strategy requested);

}  // namespace strew::detail::cpu
