// Where a GPU strategy is chosen. It is plain C++, and needs no GPU.
#pragma once

#include "strew/kernels/common/problem.h"
#include "strew/kernels/common/selection.h"
#include "strew/kernels/gpu/tuning/properties.h"

namespace strew::detail::gpu {

// Backend::select for a GPU.
Selection select_strategy(const Properties& device, const Problem& problem, Strategy requested);

}  // namespace strew::detail::gpu
