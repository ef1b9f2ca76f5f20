// Compiled once for each group of value types, which the build lists in STREW_VALUE_TYPES.
#include "strew/kernels/gpu/atomic/atomic.h"
#include "strew/kernels/gpu/atomic/by_atomics.h"
#include "strew/kernels/gpu/atomic/wide_rows.h"

namespace strew::detail::gpu {

template <class T>
void scatter_by_atomics(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  visit_reduction<T>(problem.fold, [&](auto reduction) {
    using R = decltype(reduction);
    if (problem.in_place()) {
      run_by_atomics<R, R, T>(queue, problem, strategy, problem.out.as<typename R::Acc>(), arena);
    } else if constexpr (!accumulates_in_place<R>) {
      const WideRows<R> wide(queue.properties(), problem, arena);
      if (!arena.measuring()) wide.prepare(queue);
      run_by_atomics<R, R, T>(queue, wide.problem(), strategy, wide.accs(), arena);
      if (!arena.measuring()) wide.finish(queue);
    }
  });
}
#define STREW_INSTANTIATE(T) \
  template void scatter_by_atomics<T>(Queue&, const Problem&, Strategy, Arena&);
STREW_VALUE_TYPES(STREW_INSTANTIATE)

}  // namespace strew::detail::gpu
