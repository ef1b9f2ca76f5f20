// Privatized: each block reduces into shared memory, and sends its totals to the output at the end.
// It holds a copy of the output if that fits, and a cache of the hot cells if not.
//
// Fast for few or hot slots and for histograms. Where nothing is hot the cache costs little,
// because the global atomics set the pace. Slow for wide rows, which it takes an element at a time.
#pragma once

#include <algorithm>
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
    apply_privately(const Updates updates, typename Global::Acc* out, unsigned table_size,
                    Doubt only_if) {
  if (only_if.is_dismissed()) return;
  const auto cells = static_cast<std::uint32_t>(updates.cells());
  const CellWords words = cell_words(updates);
  const Table table(Global(updates, out), {updates.lanes_per_update(), cells, words.bits}, cells,
                    words, table_size);
  updates.for_each(table);
  table.flush();
}

template <class Acc, class Updates>
std::size_t cache_entry_bytes(const Updates& updates) {
  return cell_words(updates).words * sizeof(Acc) + sizeof(std::uint32_t);
}

// The most entries, as a power of two, that fit in that many bytes.
inline unsigned entries_within(std::size_t bytes, std::size_t entry_bytes) {
  return 1U << (31 - __builtin_clz(std::max<unsigned>(bytes / entry_bytes, 1)));
}

// For updates that are in order of bucket. Blocks that live briefly, with a cache to match, sweep
// the output together, where lasting ones would drift apart.
template <class R, class Updates>
void run_privatized_in_order(Queue& queue, Updates updates, typename R::Acc* out) {
  using Global = GlobalTable<R, Updates>;
  const std::size_t entry_bytes = cache_entry_bytes<typename R::Acc>(updates);
  const unsigned entries =
      entries_within(kBlockThreads * (sizeof(double) + sizeof(std::uint32_t)), entry_bytes);
  const std::int64_t threads = updates.spread(std::numeric_limits<std::int32_t>::max());
  queue.launch(apply_privately<CacheTable<R, Global>, Global, Updates>, threads,
               {kBlockThreads, entries * entry_bytes}, updates, out, entries, queue.only_if());
}

// `Local` is the reduction within a block. The updates have fewer than 2^32 - 1 cells.
template <class R, class Local = R, class Updates>
void run_privatized(Queue& queue, Updates updates, typename R::Acc* out) {
  using Global = GlobalTable<R, Updates>;
  const auto launch = [&](auto kernel, unsigned table_size, BlockShape block) {
    const std::int64_t threads = updates.spread(queue.resident_threads(kernel, block));
    queue.launch(kernel, threads, block, updates, out, table_size, queue.only_if());
  };

  // Shared memory adds only 32-bit integers natively. Any other add is a compare-exchange loop, in
  // which a hot cell takes one update for each round trip, so it needs all the copies it can get.
  using Acc = typename Local::Acc;
  constexpr bool kLoops = std::is_same_v<typename Local::Combine, op::Add> &&
                          (std::is_floating_point_v<Acc> || sizeof(Acc) == 8);
  const std::size_t most_bytes = queue.properties().shared_bytes_per_block;
  const std::size_t copy_bytes = (cell_words(updates).packed(updates.cells()) + 1) * sizeof(Acc);

  if ((kLoops ? 2 : 1) * copy_bytes <= most_bytes) {
    constexpr unsigned kMaxReplicas = 128;
    const std::size_t budget = kLoops ? most_bytes : vendor::kDefaultSharedBytes;
    unsigned replicas = 1;
    while (replicas < kMaxReplicas && copy_bytes * 2 * replicas <= budget) replicas *= 2;
    launch(apply_privately<DenseTable<Local, Global>, Global, Updates>, replicas,
           {kMaxBlockThreads, replicas * copy_bytes});
  } else {
    // Small blocks, so that the hottest cells have several copies on each multiprocessor.
    constexpr std::size_t kCacheBytes = 56 << 10;
    const std::size_t entry_bytes = cache_entry_bytes<Acc>(updates);
    const unsigned entries = entries_within(kCacheBytes, entry_bytes);
    launch(apply_privately<CacheTable<Local, Global>, Global, Updates>, entries,
           {kBlockThreads, entries * entry_bytes});
  }
}

}  // namespace strew::detail::gpu
