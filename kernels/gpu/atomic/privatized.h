// Privatized: each block reduces into shared memory, and sends its totals to the output at the end.
// It holds a copy of the output or of a panel of it if that fits, and a cache of hot cells if not.
//
// Fast for few or hot slots and for histograms. Where nothing is hot the cache costs little,
// because the global atomics set the pace. Slow for wide rows, which it takes an element at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/gpu/atomic/low_contention.h"
#include "strew/kernels/gpu/atomic/tables/shared_tables.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// A table that adds nothing, and hands one round of cells to a store as its sample.
template <class Store>
struct HotCellFinder {
  using Cell = typename Store::Cell;
  using Acc = typename Store::Acc;
  Store& store;

  template <int Count>
  __device__ void add(const Cell (&elements)[Count],
                      const Pack<Acc, 1> (& /*values*/)[Count]) const {
    store.replicate_hot(elements);
  }
};

// A block owns a table in shared memory, and a share of the updates. A thread keeps to one column,
// and takes several updates at a time. The fast path may need more blocks than the `table_blocks`
// that have tables, and the extra ones return if it is not taken.
template <template <class, class> class Store, class R, class Local, class Updates, class Split,
          class FastPath>
__global__ void __launch_bounds__(kMaxBlockThreads)
    apply_privately(LaunchPredicate predicate, const Updates updates, const Split split,
                    const FastPath fast_path, const Accumulators<typename R::Acc> out,
                    const TablePlan plan, unsigned table_blocks) {
  if (!predicate.wait_and_test() || fast_path.run(out) || blockIdx.x >= table_blocks) return;
  reduce_in_block<Store, R, Local>(updates, split, out, plan.size,
                                   [&]([[maybe_unused]] auto& store) {
                                     if constexpr (SharedCells<Local>::kReplicatesHot) {
                                       HotCellFinder<std::decay_t<decltype(store)>> finder{store};
                                       if (plan.looks_for_hot_cells) updates.sample(finder);
                                     }
                                   });
}

template <template <class, class> class Store, class R, class Local, class Updates, class Split,
          class FastPath>
void launch_privatized(Queue& queue, Updates updates, const Split& split, FastPath fast_path,
                       const Accumulators<typename R::Acc>& out, const TablePlan& plan) {
  const auto kernel = apply_privately<Store, R, Local, Updates, Split, FastPath>;
  const std::int64_t resident = queue.resident_threads(kernel, plan.block);
  const std::int64_t threads = updates.spread(plan.waves * resident, plan.block.threads);
  const std::int64_t fast_path_threads = fast_path.spread(plan.is_dense, resident);
  queue.launch(kernel, std::max(threads, fast_path_threads), plan.block, updates, split, fast_path,
               out, plan,
               static_cast<unsigned>(ceil_div<std::int64_t>(threads, plan.block.threads)));
}

// `Local` is the reduction within a block. in_panels(columns) gives the same updates as `whole`,
// for blocks that keep to panels of that many columns.
template <class R, class Local, class Updates, class InPanels, class Split = Unsplit,
          class FastPath = NoLowContentionPath>
void run_privatized(Queue& queue, Grid values, Slot slots, const Updates& whole, InPanels in_panels,
                    const Accumulators<typename R::Acc>& out, const Split& split = {},
                    const FastPath& fast_path = {}, std::int64_t waves = 1) {
  const Properties& device = queue.properties();
  const TableNeeds needs = table_needs<Local>(split);
  if (const unsigned columns = panel_columns(device, needs, values, slots)) {
    launch_privatized<DenseStore, R, Local>(queue, in_panels(columns), split, fast_path, out,
                                            plan_dense(device, needs, values, slots, columns));
  } else {
    launch_privatized<CacheStore, R, Local>(queue, whole, split, fast_path, out,
                                            plan_cache(device, needs, values, waves));
  }
}

}  // namespace strew::detail::gpu
