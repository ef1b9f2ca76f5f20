// Direct, privatized or partitioned, for rows of values of type T that an index places.
#pragma once

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/policies.h"
#include "strew/kernels/gpu/direct.h"
#include "strew/kernels/gpu/indexed_updates.h"
#include "strew/kernels/gpu/partition.h"
#include "strew/kernels/gpu/privatized.h"
#include "strew/kernels/gpu/shortcut.h"

namespace strew::detail::gpu {

// `Local` is the reduction within a block.
template <class R, class Local, class T, class Split = Unsplit>
void run_by_atomics(Queue& queue, const Problem& problem, Strategy strategy,
                    const Rows<typename R::Acc>& out, Arena& arena, const Split& split = {}) {
  const auto privatized = [&] {
    // The parts of a split f64 would not fit in registers four at a time.
    constexpr int kDepth = std::is_same_v<T, double> && !std::is_same_v<Split, Unsplit> ? 2 : 4;
    const auto in_panels = [&](unsigned columns) {
      return IndexedUpdates<T, kDepth, Panels>(queue, problem, {problem, out, columns});
    };
    const auto shortcut = [&] {
      if constexpr (std::is_same_v<Split, Unsplit>) {
        return Shortcut<R, T>(queue, problem, out);
      } else {
        return NoShortcut();
      }
    };
    run_privatized<R, Local>(queue, problem.value_grid(), problem.slots,
                             IndexedUpdates<T, kDepth>(queue, problem, {problem, out}), in_panels,
                             out.data, split, shortcut());
  };
  const bool merges = std::is_same_v<Split, Unsplit> && is_worth_merging(problem);
  if (strategy == Strategy::partitioned) {
    const Partition partition(queue.properties(), problem, table_needs<Local>(split), arena);
    if (arena.measuring()) return;
    partition.sort(queue);
    partition.reduce<R, Local, T>(queue, out, privatized, split);
  } else if (arena.measuring()) {
    return;
  } else if (strategy == Strategy::privatized) {
    privatized();
  } else if (takes_vector_atomics<R, T>(problem, out)) {
    constexpr int kVector = kAtomicElements<R>;
    run_direct<R>(queue,
                  IndexedUpdates<T, 1, WholeRows, kVector>(queue, problem, {problem, out, kVector}),
                  out.data, merges, split);
  } else {
    run_direct<R>(queue, IndexedUpdates<T, 1>(queue, problem, {problem, out}), out.data, merges,
                  split);
  }
}

}  // namespace strew::detail::gpu
