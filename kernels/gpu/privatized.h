// Privatized: each block reduces into shared memory, and sends its totals to the output at the end.
// It holds a copy of the output if that fits, and a cache of the hot cells if not.
//
// Fast for few or hot slots and for histograms. Where nothing is hot the cache costs little,
// because the global atomics set the pace. Slow for wide rows, which it takes an element at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "strew/kernels/gpu/direct.h"
#include "strew/kernels/gpu/queue.h"
#include "strew/kernels/gpu/shared_tables.h"

namespace strew::detail::gpu {

template <class Table, class Global, class Updates>
__global__ void __launch_bounds__(kMaxBlockThreads)
    apply_privately(const Updates updates, typename Global::Acc* out, unsigned table_size) {
  const auto cells = static_cast<std::uint32_t>(updates.cells());
  const Table table(Global(updates, out), {updates.lanes_per_update(), cells}, cells, table_size);
  updates.for_each(table);
  table.flush();
}

// For updates that are in order of bucket. Blocks that live briefly, with a cache to match, sweep
// the output together, where lasting ones would drift apart.
template <class R, class Updates>
void run_privatized_in_order(Queue& queue, Updates updates, typename R::Acc* out) {
  using Global = GlobalTable<R, Updates>;
  constexpr unsigned kEntries = kBlockThreads;
  const std::int64_t threads = updates.spread(std::numeric_limits<std::int32_t>::max());
  queue.launch(apply_privately<CacheTable<R, Global>, Global, Updates>, threads,
               {kBlockThreads, kEntries * (sizeof *out + sizeof(std::uint32_t))}, updates, out,
               kEntries);
}

// `Local` is the reduction within a block. The updates have fewer than 2^32 - 1 cells.
template <class R, class Local = R, class Updates>
void run_privatized(Queue& queue, Updates updates, typename R::Acc* out) {
  using Global = GlobalTable<R, Updates>;
  const auto launch = [&](auto kernel, unsigned table_size, BlockShape block) {
    const std::int64_t threads = updates.spread(queue.resident_threads(kernel, block));
    queue.launch(kernel, threads, block, updates, out, table_size);
  };

  // Shared memory adds only 32-bit integers natively. Any other add is a compare-exchange loop, in
  // which a hot cell takes one update for each round trip, so it needs all the copies it can get.
  using Acc = typename Local::Acc;
  constexpr bool kLoops = std::is_same_v<typename Local::Combine, op::Add> &&
                          (std::is_floating_point_v<Acc> || sizeof(Acc) == 8);
  const std::size_t most_bytes = queue.properties().shared_bytes_per_block;
  const std::size_t copy_bytes = (updates.cells() + 1) * sizeof(Acc);

  if ((kLoops ? 2 : 1) * copy_bytes <= most_bytes) {
    constexpr unsigned kMaxReplicas = 128;
    const std::size_t budget = kLoops ? most_bytes : vendor::kDefaultSharedBytes;
    unsigned replicas = 1;
    while (replicas < kMaxReplicas && copy_bytes * 2 * replicas <= budget) replicas *= 2;
    launch(apply_privately<DenseTable<Local, Global>, Global, Updates>, replicas,
           {kMaxBlockThreads, replicas * copy_bytes});
  } else {
    // Small blocks, so that the hottest cells have several copies on each multiprocessor.
    constexpr unsigned kEntries = 4096;
    launch(apply_privately<CacheTable<Local, Global>, Global, Updates>, kEntries,
           {kBlockThreads, kEntries * (sizeof(Acc) + sizeof(std::uint32_t))});
  }
}

}  // namespace strew::detail::gpu
