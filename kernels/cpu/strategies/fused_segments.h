#pragma once

#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/simd/row_loops.h"

namespace strew::detail::cpu {

// SegmentLoops::reduce_segments, for a problem whose values are gathered, weighted or centred.
// Plain values count as a Gathering that changes nothing.
void reduce_fused_segments(const SegmentLoops& loops, const SegmentsArgs& args);

}  // namespace strew::detail::cpu
