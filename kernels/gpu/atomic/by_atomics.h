// Direct, privatized or partitioned, for rows of values of type T that an index places.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/gpu/atomic/direct.h"
#include "strew/kernels/gpu/atomic/low_contention.h"
#include "strew/kernels/gpu/atomic/partition.h"
#include "strew/kernels/gpu/atomic/plans/contention.h"
#include "strew/kernels/gpu/atomic/privatized.h"
#include "strew/kernels/gpu/atomic/tables/indexed_updates.h"
#include "strew/kernels/gpu/primitives/evictions.h"
#include "strew/kernels/types/policies.h"

namespace strew::detail::gpu {

// A byte names so few slots that a table always holds them. Its loads are narrow, so as many are
// in flight as fit in registers.
template <class T>
void sum_by_bytes(Queue& queue, const Problem& problem, const Rows<T>& out, TableNeeds needs,
                  const Accumulators<T>& accs) {
  const Properties& device = queue.properties();
  const Grid values = problem.value_grid();
  constexpr std::int64_t kFewColumns = 8;
  const unsigned columns = std::max<std::int64_t>(
      panel_columns(device, needs, values, problem.slots), std::min(values.width, kFewColumns));
  launch_privatized<DenseStore, Sum<T>, Sum<T>>(
      queue,
      IndexedUpdates<T, sizeof(T) == 4 ? 6 : 4, Panels, 1, AsLoaded, Entries::bytes>(
          queue, problem, {problem, out, columns}),
      Unsplit{}, NoLowContentionPath{}, accs,
      plan_dense(device, needs, values, problem.slots, columns));
}

template <class T>
void sum_by_coordinates(Queue& queue, const Problem& problem, const Rows<T>& out,
                        const Accumulators<T>& accs) {
  const auto updates = [&](auto shares) {
    return IndexedUpdates<T, 4, decltype(shares), 1, AsLoaded, Entries::coordinates>(queue, problem,
                                                                                     shares);
  };
  run_privatized<Sum<T>, Sum<T>>(
      queue, problem.value_grid(), problem.slots, updates(WholeRows(problem, out)),
      [&](unsigned columns) { return updates(Panels(problem, out, columns)); }, accs);
}

// `Local` is the reduction within a block, which differs from R only for counts. A `Split` is for
// exact sums: updates.h describes it.
template <class R, class Local, class T, class Split = Unsplit>
void run_by_atomics(Queue& queue, const Problem& problem, Strategy strategy,
                    const Rows<typename R::Acc>& out, Arena& arena, const Split& split = {}) {
  constexpr int kVector = kMostAtomicElements<R>;
  const TableNeeds needs = table_needs<Local>(split);

  const AtomicsPlan plan = plan_atomics(queue.properties(), problem, strategy, needs);
  Accumulators<typename R::Acc> accs{out.data};
  if (plan.evicts)
    accs.evicted = EvictedSums::take(problem.value_elements(), problem.out_elements(), arena);
  if (plan.wide_replicas != 0) {
    const std::int64_t span = problem.accumulator_span();
    accs.wide = {arena.take<double>(span * plan.wide_replicas), static_cast<std::uint32_t>(span),
                 plan.wide_replicas};
  }
  std::optional<Partition> partition;
  if (strategy == Strategy::partitioned)
    partition.emplace(queue.properties(), problem, needs, arena);
  if (arena.measuring()) return;

  const auto privatized = [&] {
    // The parts of a split f64 would not fit in registers four at a time.
    constexpr int kDepth = std::is_same_v<T, double> && !Split::kKeepsCells ? 2 : 4;
    if constexpr (std::is_same_v<R, Sum<T>> && accumulates_in_place<R> &&
                  std::is_same_v<Split, Unsplit>) {
      if (problem.has_byte_index()) return sum_by_bytes<T>(queue, problem, out, needs, accs);
      if (problem.is<IndexByCoordinates>()) return sum_by_coordinates<T>(queue, problem, out, accs);
    }
    const auto in_panels = [&](unsigned columns) {
      return IndexedUpdates<T, kDepth, Panels>(queue, problem, {problem, out, columns});
    };
    const auto fast_path = [&] {
      if constexpr (std::is_same_v<Split, Unsplit>) {
        return LowContentionPath<R, T>(queue, problem, out, plan.allows_fast_path);
      } else {
        return NoLowContentionPath();
      }
    };
    run_privatized<R, Local>(queue, problem.value_grid(), problem.slots,
                             IndexedUpdates<T, kDepth>(queue, problem, {problem, out}), in_panels,
                             accs, split, fast_path(), plan.waves);
  };
  const bool aggregates = Split::kKeepsCells && plan.aggregates;
  clear_evicted(queue, accs.evicted);
  clear_wide_sums(queue, accs.wide);
  if (partition) {
    partition->sort(queue);
    partition->reduce<R, Local, T>(queue, accs, out.row_stride, privatized, split);
  } else if (strategy == Strategy::privatized) {
    privatized();
  } else if (atomic_elements(queue.properties(), problem) > 1) {
    run_direct<R>(queue, problem,
                  IndexedUpdates<T, 1, WholeRows, kVector>(queue, problem, {problem, out, kVector}),
                  accs, aggregates, split);
  } else {
    run_direct<R>(queue, problem, IndexedUpdates<T, 1>(queue, problem, {problem, out}), accs,
                  aggregates, split);
  }
  give_back_evicted(queue, accs.evicted);
  if constexpr (is_f32_sum<R>) add_wide_sums(queue, accs.wide, accs.data);
}

}  // namespace strew::detail::gpu
