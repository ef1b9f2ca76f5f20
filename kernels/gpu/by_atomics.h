// Direct, privatized or partitioned, for rows of values of type T that an index places.
#pragma once

#include <optional>
#include <type_traits>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/policies.h"
#include "strew/kernels/gpu/direct.h"
#include "strew/kernels/gpu/evictions.h"
#include "strew/kernels/gpu/indexed_updates.h"
#include "strew/kernels/gpu/partition.h"
#include "strew/kernels/gpu/privatized.h"
#include "strew/kernels/gpu/shortcut.h"

namespace strew::detail::gpu {

// `Local` is the reduction within a block.
template <class R, class Local, class T, class Split = Unsplit>
void run_by_atomics(Queue& queue, const Problem& problem, Strategy strategy,
                    const Rows<typename R::Acc>& out, Arena& arena, const Split& split = {}) {
  constexpr int kVector = kAtomicElements<R>;
  const TableNeeds needs = table_needs<Local>(split);
  const bool in_vectors = takes_vector_atomics<R, T>(problem, out);
  const AtomicsPlan plan =
      plan_atomics(queue.properties(), problem, strategy, needs, in_vectors ? kVector : 1);
  const Accumulators<typename R::Acc> accs{
      out.data, plan.evicts
                    ? EvictedSums::take(problem.value_elements(), problem.out_elements(), arena)
                    : EvictedSums{}};
  std::optional<Partition> partition;
  if (strategy == Strategy::partitioned)
    partition.emplace(queue.properties(), problem, needs, arena);
  if (arena.measuring()) return;

  const auto privatized = [&] {
    // The parts of a split f64 would not fit in registers four at a time.
    constexpr int kDepth = std::is_same_v<T, double> && !std::is_same_v<Split, Unsplit> ? 2 : 4;
    const auto in_panels = [&](unsigned columns) {
      return IndexedUpdates<T, kDepth, Panels>(queue, problem, {problem, out, columns});
    };
    const auto shortcut = [&] {
      if constexpr (std::is_same_v<Split, Unsplit>) {
        return Shortcut<R, T>(queue, problem, out, plan.allows_shortcut);
      } else {
        return NoShortcut();
      }
    };
    run_privatized<R, Local>(queue, problem.value_grid(), problem.slots,
                             IndexedUpdates<T, kDepth>(queue, problem, {problem, out}), in_panels,
                             accs, split, shortcut());
  };
  const bool merges = std::is_same_v<Split, Unsplit> && plan.merges;
  clear_evicted(queue, accs.evicted);
  if (partition) {
    partition->sort(queue);
    partition->reduce<R, Local, T>(queue, out, privatized, split, accs.evicted);
  } else if (strategy == Strategy::privatized) {
    privatized();
  } else if (in_vectors) {
    run_direct<R>(queue,
                  IndexedUpdates<T, 1, WholeRows, kVector>(queue, problem, {problem, out, kVector}),
                  accs, merges, split);
  } else {
    run_direct<R>(queue, IndexedUpdates<T, 1>(queue, problem, {problem, out}), accs, merges, split);
  }
  give_back_evicted(queue, accs.evicted);
}

}  // namespace strew::detail::gpu
