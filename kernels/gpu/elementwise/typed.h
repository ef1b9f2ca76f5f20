// The elementwise kernels that pass over whole tensors also have typed forms, which keep several
// loads in flight for each thread. Each returns false, and launches nothing, for unusual arguments.
#pragma once

#include "strew/kernels/common/elementwise/kernel.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

template <class Body>
bool launch_typed(Queue& /*queue*/, Grid /*grid*/, const Body& /*body*/) {
  return false;
}

bool launch_typed(Queue& queue, Grid grid, const ResolveIndex& body);
bool launch_typed(Queue& queue, Grid grid, const TakeRows& body);
bool launch_typed(Queue& queue, Grid grid, const Widen<double>& body);
bool launch_typed(Queue& queue, Grid grid, const Finish<double>& body);
bool launch_typed(Queue& queue, Grid grid, const FindRange& body);

bool launch_typed(Queue& queue, Grid grid, const Evaluate<float, 4>& body);
bool launch_typed(Queue& queue, Grid grid, const Evaluate<float, 1>& body);
bool launch_typed(Queue& queue, Grid grid, const SumProducts<float, 4>& body);
bool launch_typed(Queue& queue, Grid grid, const SumProducts<float, 1>& body);
bool launch_typed(Queue& queue, Grid grid, const SumProducts<double, 1>& body);

}  // namespace strew::detail::gpu
