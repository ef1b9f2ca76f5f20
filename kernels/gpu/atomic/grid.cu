// Histograms whose bins are found inside the reduction.
#include <cstdint>

#include "strew/kernels/gpu/atomic/atomic.h"
#include "strew/kernels/gpu/atomic/privatized.h"
#include "strew/kernels/gpu/atomic/tables/grid_updates.h"

namespace strew::detail::gpu {
namespace {

template <class R, class Local>
void reduce_samples(Queue& queue, const Problem& problem) {
  const GridUpdates updates(problem);
  // The rows are so narrow that a panel always has all their columns.
  run_privatized<R, Local>(
      queue, problem.value_grid(), problem.slots, updates,
      [&](unsigned /*columns*/) { return updates; },
      {static_cast<typename R::Acc*>(problem.out.data)}, WithGuides{});
}

}  // namespace

void reduce_in_grid(Queue& queue, const Problem& problem) {
  problem.is<Ones>() ? reduce_samples<Sum<std::int64_t>, BlockCount>(queue, problem)
                     : reduce_samples<Sum<double>, Sum<double>>(queue, problem);
}

}  // namespace strew::detail::gpu
