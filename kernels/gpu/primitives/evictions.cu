#include <cstdint>

#include "strew/kernels/gpu/primitives/evictions.h"
#include "strew/kernels/gpu/primitives/fill.h"

namespace strew::detail::gpu {
namespace {

// A thread owns an entry, and so is the only writer of that entry's cell.
__global__ void __launch_bounds__(kBlockThreads)
    give_back(LaunchPredicate predicate, const EvictedSums evicted) {
  if (predicate.wait_and_test() && thread_number() < evicted.size)
    evicted.give_back(thread_number());
}

}  // namespace

void clear_evicted(Queue& queue, const EvictedSums& evicted) {
  fill(queue, evicted.entries, evicted.size);
}

void give_back_evicted(Queue& queue, const EvictedSums& evicted) {
  queue.launch(give_back, evicted.size, {}, evicted);
}

}  // namespace strew::detail::gpu
