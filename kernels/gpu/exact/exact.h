// The entry points of the sums whose accumulators are wider than f32.
#pragma once

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/queue.h"
#include "strew/kernels/types/policies.h"

namespace strew::detail::gpu {

// For RoundedSegments. Defined in one translation unit for each float T.
template <class T>
void round_segments(Queue& queue, const Problem& problem, bool may_sort, Arena& arena);

// For IntoDoubles, IntoEstimates and IntoDigits.
void sum_into_table(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena);

}  // namespace strew::detail::gpu
