// Histograms whose bins are found inside the reduction.
#include <cstdint>

#include "strew/kernels/gpu/atomic/atomic.h"
#include "strew/kernels/gpu/atomic/privatized.h"
#include "strew/kernels/gpu/atomic/tables/grid_updates.h"

namespace strew::detail::gpu {
namespace {

template <class R, class Local, bool Batched>
void reduce_samples(Queue& queue, const Problem& problem) {
  const GridUpdates<Batched> updates(problem);
  // The rows are so narrow that a panel always has all their columns.
  run_privatized<R, Local>(
      queue, problem.value_grid(), problem.slots, updates,
      [&](unsigned /*columns*/) { return updates; },
      {static_cast<typename R::Acc*>(problem.out.data)}, WithGuides{});
}

template <bool Batched>
void count_or_sum(Queue& queue, const Problem& problem) {
  problem.is<Ones>() ? reduce_samples<Sum<std::int64_t>, BlockCount, Batched>(queue, problem)
                     : reduce_samples<Sum<double>, Sum<double>, Batched>(queue, problem);
}

}  // namespace

void reduce_in_grid(Queue& queue, const Problem& problem) {
  problem.get<GridMap>().bins->is_batched() ? count_or_sum<true>(queue, problem)
                                            : count_or_sum<false>(queue, problem);
}

}  // namespace strew::detail::gpu
