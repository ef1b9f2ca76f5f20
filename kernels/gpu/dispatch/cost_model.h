// Estimates of the time of the two families of strategy, in the unit that Costs describes. They are
// for an index that is spread evenly, since each strategy copes with a hot one by itself.
#pragma once

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/tuning/properties.h"

namespace strew::detail::gpu {

// Direct or privatized.
double cost_by_atomics(const Properties& device, const Problem& problem);

// Grouped: a sort, and then the walk over segments.
double cost_by_sorting(const Properties& device, const Problem& problem);

// An ArgReduce as the atomic maximum of packed keys.
double cost_by_packed_keys(const Properties& device, const Problem& problem);

// The width of the panels that privatized would hold in shared memory, or 0 if it would hold none.
unsigned columns_held(const Properties& device, const Problem& problem);

// What a fold with no epilogue then costs: the counts, and a pass over the accumulators.
double cost_of_finishing(const Properties& device, const Problem& problem);

}  // namespace strew::detail::gpu
