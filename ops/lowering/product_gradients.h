// The steps of a product's gradients. kernels/common/elementwise/factors.h has the method.
#pragma once

#include "strew/ops/gradients.h"
#include "strew/ops/lowering/gradient_steps.h"

namespace strew::detail {

// `sums` adds i64 into i64. The arguments have been checked.
void product_gradients(OpExecutor& exec, const SlotSums& sums, DType wide,
                       const ScatterGradients& out, const ConstView& gradient,
                       const ScatterTensors& forward, const ScatterGradientOptions& options);

}  // namespace strew::detail
