// Compiled once for each value type, which the build names in STREW_VALUE_TYPE.
#include "strew/kernels/gpu/by_atomics.h"
#include "strew/kernels/gpu/pipelines.h"
#include "strew/kernels/gpu/segmented.h"
#include "strew/kernels/gpu/wide_rows.h"

namespace strew::detail::gpu {
namespace {

template <class R>
void scatter_with(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  if (goes_by_runs(strategy)) {
    run_segmented<R>(queue, problem, strategy == Strategy::grouped, arena);
  } else if (problem.in_place()) {
    run_by_atomics<R, R, typename R::Value>(queue, problem, strategy,
                                            problem.out.as<typename R::Acc>(), arena);
  } else if constexpr (!accumulates_in_place<R>) {
    const WideRows<R> wide(queue.properties(), problem, arena);
    if (!arena.measuring()) wide.prepare(queue);
    run_by_atomics<R, R, typename R::Value>(queue, wide.problem(), strategy, wide.accs(), arena);
    if (!arena.measuring()) wide.finish(queue);
  }
}

}  // namespace

template <class T>
void scatter(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  if (problem.has_summary())
    return summarise_runs<T>(queue, problem, strategy == Strategy::grouped, arena);
  visit_reduction<T>(problem.fold, [&](auto reduction) {
    scatter_with<decltype(reduction)>(queue, problem, strategy, arena);
  });
}
template void scatter<STREW_VALUE_TYPE>(Queue&, const Problem&, Strategy, Arena&);

}  // namespace strew::detail::gpu
