// The two kernels that surround a long f32 sum by atomics. long_sums.h says what they are for.
#pragma once

#include "strew/kernels/common/evicted_sums.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// Neither launches anything for a table with no entries.
void clear_evicted(Queue& queue, const EvictedSums& evicted);
void give_back_evicted(Queue& queue, const EvictedSums& evicted);

}  // namespace strew::detail::gpu
