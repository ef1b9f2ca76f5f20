#pragma once

#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/row_loops.h"

namespace strew::detail::cpu {

// RowLoops::reduce_runs, for a problem whose values are gathered, weighted or centred.
void reduce_fused_runs(const RunLoops& loops, const RunsJob& job);

}  // namespace strew::detail::cpu
