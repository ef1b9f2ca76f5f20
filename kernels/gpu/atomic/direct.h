// Direct: each update is one atomic on the output, four floats wide where the hardware has that.
//
// Fast for small inputs: one launch, and no scratch memory. Slow under contention, since atomics on
// one address run one after another. Warp aggregation puts that off for narrow rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/gpu/atomic/tables/updates.h"
#include "strew/kernels/gpu/primitives/warp_aggregation.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// If it `aggregates`, a warp sends one atomic to each of its cells, which must fit in 32 bits.
template <class R, class Updates>
struct DirectTable : GlobalTable<R, Updates> {
  using Base = GlobalTable<R, Updates>;
  bool aggregates;

  template <class Values, int Count>
  __device__ void add(const typename Base::Cell (&cells)[Count],
                      const Values (&values)[Count]) const {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      Values merged = values[i];
      bool sends = cells[i] != this->updates_.cells();
      if (aggregates) {
        const auto cell = static_cast<std::uint32_t>(cells[i]);
        const auto lanes = static_cast<unsigned>(this->updates_.lanes_per_update());
        sends = aggregate<R>(peers_in_column(cell, lanes), sends, merged);
      }
      if (sends) Base::add(cells[i], merged);
    }
  }
};

// A thread owns one element, or one vector, of one update. Neighbouring threads take neighbouring
// columns, so the atomics of a row are coalesced. Blocks share nothing.
template <class R, class Updates, class Split>
__global__ void __launch_bounds__(kBlockThreads)
    apply_directly(LaunchPredicate predicate, const Updates whole, const Split split,
                   const Accumulators<typename R::Acc> out, bool aggregates) {
  if (!predicate.wait_and_test()) return;
  const auto& updates = split(whole);
  const DirectTable<R, std::decay_t<decltype(updates)>> table{{updates, out}, aggregates};
  updates.for_each(table);
}

template <class R, class Updates, class Split = Unsplit>
void run_direct(Queue& queue, const Problem& problem, Updates updates,
                const Accumulators<typename R::Acc>& out, bool aggregates,
                const Split& split = {}) {
  // Threads keep nothing between updates, so each takes one, as far as a grid allows. But finding a
  // batch takes longer than an update, so among very many a thread takes a few.
  constexpr std::int64_t kFew = 4;
  const bool takes_few = problem.batches > 1 && problem.updates >= kFew * kLeastWarpLanes;
  const std::int64_t most =
      takes_few ? std::max(2 * kFew * queue.properties().resident_threads(),
                           problem.batches * problem.width * ceil_div(problem.updates, kFew))
                : INT32_MAX;
  const std::int64_t threads =
      updates.spread(std::min<std::int64_t>(most, INT32_MAX), kBlockThreads);
  queue.launch(apply_directly<R, Updates, Split>, threads, {}, updates, split, out, aggregates);
}

}  // namespace strew::detail::gpu
