#include <cstdint>

#include "strew/atomics/warp.h"
#include "strew/kernels/gpu/owned/batch_index.h"
#include "strew/kernels/gpu/primitives/fill.h"

namespace strew::detail::gpu {
namespace {

constexpr int kInFlight = 4;
constexpr std::uint32_t kTile = kInFlight * kBlockThreads;

// A block owns a tile of one group's entries. Either output may be null.
__global__ void __launch_bounds__(kBlockThreads)
    narrow_and_count(LaunchPredicate predicate, const BatchIndex given, Slot* narrow,
                     std::uint32_t* counts) {
  if (!predicate.wait_and_test()) return;
  const std::uint32_t tiles = ceil_div(given.updates, kTile);
  const std::int64_t group = blockIdx.x / tiles;
  const Round<kInFlight> round(blockIdx.x % tiles * kTile, given.updates);
  Slot slots[kInFlight];
  given.read(group, round, slots);
#pragma unroll
  for (int i = 0; i < kInFlight; ++i) {
    if (narrow != nullptr && round.has(i))
      narrow[group * given.updates + round.update(i)] = slots[i];
    if (counts != nullptr && slots[i] != given.index.slots)
      warp_atomic_add(counts + group * given.index.slots + slots[i], 1U);
  }
}

}  // namespace

BatchIndex prepare_index(Queue& queue, const Problem& problem, bool narrows, Arena& arena) {
  const auto* const by_batch = problem.get_if<IndexByBatch>();
  BatchIndex index{queue.index_of(problem), static_cast<std::uint32_t>(problem.updates),
                   static_cast<std::uint32_t>(problem.batches_each()),
                   by_batch != nullptr ? by_batch->repeats : 1, nullptr};
  const bool is_mean = problem.its_epilogue().mean;
  const std::int64_t groups = problem.batches / problem.batches_each();
  Slot* const narrow = narrows ? arena.take<Slot>(problem.entries()) : nullptr;
  auto* const counts = is_mean ? arena.take<std::uint32_t>(groups * problem.slots) : nullptr;
  if (arena.measuring() || !(narrows || is_mean)) return index;

  if (is_mean) fill(queue, counts, groups * problem.slots);
  queue.launch(narrow_and_count, groups * ceil_div(index.updates, kTile) * kBlockThreads, {}, index,
               narrow, counts);
  if (narrows) index.index.map = {narrow, /*is_64_bit=*/false, Bounds::drop};
  index.counts = counts;
  return index;
}

}  // namespace strew::detail::gpu
