// The leaf loops for tables of exact sums.
#pragma once

#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/primitives/leaf_loops.h"

namespace strew::detail::cpu {

// For IntoEstimates and IntoDigits.
RowLoops exact_table_loops(const Problem& problem);

}  // namespace strew::detail::cpu
