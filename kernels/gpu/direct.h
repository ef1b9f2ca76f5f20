// Direct: each update is one atomic on the output, four floats wide where the hardware has that.
//
// Fast for small inputs: one launch, and no scratch memory. Slow under contention, since atomics on
// one address run one after another.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "strew/kernels/gpu/queue.h"
#include "strew/kernels/gpu/updates.h"

namespace strew::detail::gpu {

template <class R, class Updates, class Split>
__global__ void __launch_bounds__(kBlockThreads)
    apply_directly(Turn turn, const Updates whole, const Split split, typename R::Acc* out) {
  if (!turn.take()) return;
  const auto& updates = split(whole);
  const GlobalTable<R, std::decay_t<decltype(updates)>> table(updates, out);
  updates.for_each(table);
}

template <class R, class Updates, class Split = Unsplit>
void run_direct(Queue& queue, Updates updates, typename R::Acc* out, const Split& split = {}) {
  // A thread for each update, as far as a grid allows: nothing here rewards a longer life.
  const std::int64_t threads =
      updates.spread(std::numeric_limits<std::int32_t>::max(), kBlockThreads);
  queue.launch(apply_directly<R, Updates, Split>, threads, {}, updates, split, out);
}

}  // namespace strew::detail::gpu
