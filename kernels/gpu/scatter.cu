// Compiled once for each value type, which the build names in STREW_VALUE_TYPE.
#include <type_traits>

#include "strew/kernels/gpu/direct.h"
#include "strew/kernels/gpu/indexed_updates.h"
#include "strew/kernels/gpu/partition.h"
#include "strew/kernels/gpu/pipelines.h"
#include "strew/kernels/gpu/privatized.h"
#include "strew/kernels/gpu/segmented.h"
#include "strew/kernels/gpu/wide_rows.h"

namespace strew::detail::gpu {
namespace {

template <class R>
void scatter_atomically(Queue& queue, const Problem& problem, Strategy strategy,
                        const Rows<typename R::Acc>& accs) {
  using T = typename R::Value;
  const auto values = problem.values.as<const T>();
  if (strategy != Strategy::direct) {
    const IndexedUpdates<RowValues<T, 1>, 4> updates(queue, problem, {values}, accs);
    if (strategy == Strategy::partitioned)
      return run_privatized_in_order<R>(queue, updates, accs.data);
    return run_privatized<R>(queue, updates, accs.data);
  }
  // Only the f32 add has a vector atomic.
  if constexpr (std::is_same_v<R, Sum<T>> && std::is_same_v<typename R::Acc, float>) {
    if (holds_packs<4>(values, problem.width) && holds_packs<4>(accs, problem.width)) {
      const IndexedUpdates<RowValues<T, 4>, 1> updates(queue, problem, {values}, accs);
      return run_direct<R>(queue, updates, accs.data);
    }
  }
  run_direct<R>(queue, IndexedUpdates<RowValues<T, 1>, 1>(queue, problem, {values}, accs),
                accs.data);
}

template <class R>
void scatter_with(Queue& queue, const Problem& given, Strategy strategy, Arena& arena) {
  if (strategy == Strategy::segmented || strategy == Strategy::grouped) {
    return run_segmented<R>(queue, given, strategy == Strategy::grouped, arena);
  }
  const Problem problem =
      strategy == Strategy::partitioned ? partition_rows(queue, given, arena) : given;
  if (problem.in_place()) {
    if (arena.measuring()) return;
    scatter_atomically<R>(queue, problem, strategy, problem.out.as<typename R::Acc>());
  } else if constexpr (!accumulates_in_place<R>) {
    const WideRows<R> wide(problem, arena);
    if (arena.measuring()) return;
    wide.clear(queue);
    scatter_atomically<R>(queue, problem, strategy, wide.accs());
    wide.finish(queue);
  }
}

}  // namespace

template <class T>
void scatter(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  visit_reduction<T>(problem.fold, [&](auto reduction) {
    scatter_with<decltype(reduction)>(queue, problem, strategy, arena);
  });
}
template void scatter<STREW_VALUE_TYPE>(Queue&, const Problem&, Strategy, Arena&);

}  // namespace strew::detail::gpu
