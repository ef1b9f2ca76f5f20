// The entry points of the work that is not a reduction.
#pragma once

#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/strided_copy.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

void run_elementwise(Queue& queue, const ElementwiseKernel& kernel);
void run_copy(Queue& queue, const StridedCopy& copy);

// For a problem with Dots whose slots each take one update, and so need no reduction.
void scale_rows_with_dots(Queue& queue, const Problem& problem);

}  // namespace strew::detail::gpu
