#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "strew/kernels/gpu/primitives/fill.h"
#include "strew/kernels/gpu/sort/bucket_walk.h"
#include "strew/kernels/gpu/sort/counting_sort.h"
#include "strew/kernels/gpu/sort/tile_sort.h"

namespace strew::detail::gpu {
namespace {

using Layout = CountingSort::Layout;
constexpr int kChunk = 4;
using Keys = Pack<std::uint32_t, kChunk>;

// A staged update is a position and a counter.
constexpr std::size_t kStagedBytes = sizeof(std::uint32_t) + sizeof(std::uint16_t);

std::size_t counter_bytes(unsigned counters) { return 2 * (counters + 1) * sizeof(std::uint32_t); }

// The counters may have a third of the shared memory.
int most_shift(const Properties& device) {
  return floor_log2(device.shared_bytes_per_block / 3 / (2 * sizeof(std::uint32_t)));
}

// Whether a row of atomics for each slot of each tile costs less than the second pass.
bool has_few_segments(const Problem& problem) {
  const Slot most_slots = problem.fold == Fold::sum ? 1 << 11 : 1 << 9;
  // Those atomics never move a large f32 sum to the evicted sums, so it must have few tiles.
  constexpr std::int64_t kMostSummed = 1 << 23;
  return problem.slots <= most_slots && problem.out_elements() <= 1 << 15 &&
         (!problem.sums_in_f32() || problem.updates <= kMostSummed);
}

// Calls use(counters, keys, first) for each chunk. Where a slot has several counters, the top bits
// of an update's position within its tile choose among them.
template <class Use>
__device__ void walk_keys(const Layout& layout, const Part& part, Use use) {
  const auto load = [&](std::uint32_t first) {
    return vendor::load_whole(reinterpret_cast<const Keys*>(layout.keys + first));
  };
  walk_part<kChunk, 4>(layout.buckets, part, load, [&](Chunk chunk, const Keys& keys) {
    unsigned counters[kChunk];
#pragma unroll
    for (int i = 0; i < kChunk; ++i) {
      counters[i] = chunk.has(i) ? keys.at[i] >> (layout.buckets.tile_bits - layout.spread_bits) &
                                       (layout.counters() - 1)
                                 : kNoCounter;
    }
    use(counters, keys, chunk.first);
  });
}

__device__ void count_part(const Layout& layout, const Part& part, std::uint32_t* counts) {
  for (unsigned i = threadIdx.x; i < layout.counters(); i += blockDim.x) counts[i] = 0;
  walk_keys(layout, part, [&](const auto& counters, const Keys& /*keys*/, std::uint32_t /*first*/) {
#pragma unroll
    for (const unsigned counter : counters) {
      if (counter != kNoCounter) atomic_inc<MemoryScope::block>(counts + counter);
    }
  });
}

// The tallies of a bucket that has several parts. Such a bucket is longer than part_size, so start
// / part_size is different for each.
__device__ std::uint32_t* tallies_of(const Layout& layout, const Part& part) {
  return layout.tallies +
         std::int64_t{part.start / layout.buckets.part_size} * 2 * layout.counters();
}

// Totals the counts of each bucket that has several parts, which order_parts needs. A block owns
// one part at a time, and counts it in shared memory. A thread owns some chunks of its keys.
__global__ void __launch_bounds__(kMaxBlockThreads)
    tally_parts(LaunchPredicate predicate, const Layout layout) {
  if (!predicate.wait_and_test()) return;
  auto* const counts = shared_memory<std::uint32_t>();
  for (unsigned number = blockIdx.x; number < layout.buckets.state->parts; number += gridDim.x) {
    const Part part = layout.buckets.parts[number];
    if (part.count == 1) continue;
    count_part(layout, part, counts);
    __syncthreads();
    for (unsigned i = threadIdx.x; i < layout.counters(); i += blockDim.x) {
      if (counts[i] != 0) atomic_add(tallies_of(layout, part) + i, counts[i]);
    }
  }
}

// Reserves room in the bucket for this part's updates. shifts[i] becomes the distance from the
// places of counter i's updates within the part to their places within the bucket.
__device__ void reserve_places(const Layout& layout, const Part& part, const std::uint32_t* starts,
                               std::uint32_t* shifts) {
  std::uint32_t* const tallies = tallies_of(layout, part);
  for (unsigned i = threadIdx.x; i < layout.counters(); i += blockDim.x) shifts[i] = tallies[i];
  exclusive_scan_in_place(shifts, layout.counters());
  for (unsigned i = threadIdx.x; i < layout.counters(); i += blockDim.x) {
    const std::uint32_t count = starts[i + 1] - starts[i];
    if (count != 0)
      shifts[i] += atomic_fetch_add(tallies + layout.counters() + i, count) - starts[i];
  }
}

// Where the sorted lists go.
struct Lists {
  Slot* slots;
  std::uint32_t* positions;
  std::int64_t count;
};

// Sorts each tile by slot, with one bucket for each slot. A block owns one tile at a time, and a
// thread owns kTileDepth of its updates. The tile's number is written above the slot's bits, so
// that the segments of different tiles stay distinct.
__global__ void __launch_bounds__(kMaxBlockThreads)
    order_within_tiles(LaunchPredicate predicate, const IndexSlots slot_of, const Buckets buckets,
                       int slot_bits, const Lists lists) {
  if (!predicate.wait_and_test()) return;
  for (unsigned tile = blockIdx.x; tile < buckets.tiles; tile += gridDim.x) {
    TileSorter sorter(buckets, tile);
    Slot slots[kTileDepth];
    sorter.read(slot_of, slots);
    sorter.place(slots);
    sorter.keep_dropped();
    std::uint32_t positions[kTileDepth];
#pragma unroll
    for (int i = 0; i < kTileDepth; ++i) {
      const bool is_dropped = slots[i] == buckets.dropped;
      positions[i] = is_dropped ? 0 : (tile << buckets.tile_bits) + TileSorter::origin(i);
      slots[i] |= is_dropped ? 0 : tile << slot_bits;
    }
    sorter.move(slots, lists.slots);
    __syncthreads();
    sorter.move(positions, lists.positions);
  }
}

// A block owns one part at a time, and a thread owns some chunks of its keys. The part is sorted in
// shared memory, since scattered writes to global memory cost a sector each. Only the updates that
// do not fit there are written directly.
__global__ void __launch_bounds__(kMaxBlockThreads)
    order_parts(LaunchPredicate predicate, const Layout layout, const Lists lists) {
  if (!predicate.wait_and_test()) return;
  const Buckets& buckets = layout.buckets;
  auto* const cursors = shared_memory<std::uint32_t>();
  auto* const shifts = cursors + layout.counters() + 1;
  auto* const staged_positions = shifts + layout.counters() + 1;
  auto* const staged_counters =
      reinterpret_cast<std::uint16_t*>(staged_positions + layout.capacity);

  for (std::int64_t i = buckets.state->placed + thread_number(); i < lists.count;
       i += thread_count()) {
    lists.slots[i] = buckets.dropped;
    lists.positions[i] = 0;
  }
  for_each_part(buckets, [&](const Part& part) {
    count_part(layout, part, cursors);
    exclusive_scan_in_place(cursors, layout.counters());
    if (part.count > 1) reserve_places(layout, part, cursors, shifts);
    const auto write = [&](std::uint32_t place, unsigned counter, std::uint32_t position) {
      const std::uint32_t target = part.start + place + (part.count > 1 ? shifts[counter] : 0);
      lists.slots[target] = part.bucket << buckets.shift | counter >> layout.spread_bits;
      lists.positions[target] = position;
    };

    walk_keys(layout, part, [&](const auto& counters, const Keys& keys, std::uint32_t first) {
      const std::uint32_t in_tile = (1U << buckets.tile_bits) - 1;
      std::uint32_t places[kChunk];
      take_ranks</*AllPresent=*/false>(cursors, counters, places);
#pragma unroll
      for (int i = 0; i < kChunk; ++i) {
        if (counters[i] == kNoCounter) continue;
        const std::uint32_t position = (first & ~in_tile) | (keys.at[i] & in_tile);
        if (places[i] < layout.capacity) {
          staged_positions[places[i]] = position;
          staged_counters[places[i]] = counters[i];
        } else {
          write(places[i], counters[i], position);
        }
      }
    });
    __syncthreads();
    const unsigned staged = std::min(cursors[layout.counters()], layout.capacity);
#pragma unroll 4
    for (unsigned i = threadIdx.x; i < staged; i += blockDim.x)
      write(i, staged_counters[i], staged_positions[i]);
  });
}

}  // namespace

bool CountingSort::suits(const Properties& device, const Problem& problem) {
  const LaunchTuning& tuning = device.tuning.launches;
  // It loses to the radix sort where its counters far outnumber the updates.
  const std::int64_t most_slots =
      tuning.counting_sort_slot_waves * device.resident_threads() + 8 * problem.updates;
  return problem.updates > tuning.radix_sorted_updates &&
         least_shift(problem.slots) <= most_shift(device) && problem.slots <= most_slots;
}

CountingSort::CountingSort(const Properties& device, const Problem& problem, bool may_repeat_slots,
                           Arena& arena)
    : stays_within_tiles_(may_repeat_slots && has_few_segments(problem)) {
  constexpr std::int64_t kStateWords = sizeof(SortState) / sizeof(std::uint32_t);
  std::int64_t tally_words = 0;
  if (stays_within_tiles_) {
    layout_.buckets = take_buckets(device, problem, {0, UINT32_MAX, sizeof(std::uint32_t)}, arena);
  } else {
    // There is a bucket for each multiprocessor, or more if two buckets would not fit in its shared
    // memory.
    constexpr std::int64_t kLeastBucket = 1 << 10;
    constexpr std::int64_t kMostBucket = 1 << 13;
    const std::int64_t wanted = std::clamp<std::int64_t>(problem.updates / device.multiprocessors,
                                                         kLeastBucket, kMostBucket);
    const int shift = std::clamp(floor_log2(wanted * problem.slots / problem.updates | 1),
                                 least_shift(problem.slots),
                                 std::min(most_shift(device), slot_bits(problem.slots - 1)));
    // A slot gets enough counters that the lanes of a warp seldom contend for one.
    layout_.spread_bits = std::max(5 - shift, 0);

    const std::size_t room = device.shared_bytes_per_block - kMaxStaticSharedBytes -
                             counter_bytes(1U << (shift + layout_.spread_bits));
    const std::int64_t expected = (problem.updates << shift) / problem.slots;
    layout_.capacity = static_cast<unsigned>(std::min<std::int64_t>(
        std::clamp(expected, 4 * kLeastBucket, kMostBucket) * 3 / 2, room / kStagedBytes));
    const auto part_size = std::max(layout_.capacity, 1U << shift);
    layout_.buckets =
        take_buckets(device, problem, {shift, part_size, sizeof(std::uint32_t)}, arena);
    layout_.keys = arena.take<std::uint32_t>(layout_.buckets.places());
    tally_words = problem.updates / part_size * 2 * layout_.counters();
  }
  zeroed_words_ = kStateWords + tally_words;
  auto* const zeroed = arena.take<std::uint32_t>(zeroed_words_);
  if (arena.measuring()) return;
  layout_.buckets.state = reinterpret_cast<SortState*>(zeroed);
  layout_.tallies = zeroed + kStateWords;
}

DeviceFlag CountingSort::prepare(Queue& queue) const {
  fill(queue, reinterpret_cast<std::uint32_t*>(layout_.buckets.state), zeroed_words_);
  return {&layout_.buckets.state->wants_buckets};
}

void CountingSort::run(Queue& queue, const CheckedIndex& index, Slot* slots,
                       std::uint32_t* positions, std::int64_t count) const {
  const Buckets& buckets = layout_.buckets;
  const Lists lists{slots, positions, count};
  queue.only_if({&buckets.state->wants_buckets}, [&] {
    if (stays_within_tiles_) {
      return queue.launch_persistent(order_within_tiles, buckets.tiles,
                                     tile_sort_block(buckets, sizeof(std::uint32_t)),
                                     IndexSlots{index}, buckets, slot_bits(index.slots), lists);
    }
    constexpr int kThreads = kMaxBlockThreads / 2;
    const std::size_t bytes = counter_bytes(layout_.counters());
    sort_by_bucket(queue, IndexSlots{index}, buckets, layout_.keys);
    if (buckets.updates > buckets.part_size)
      queue.launch_persistent(tally_parts, buckets.most_parts(), {kThreads, bytes}, layout_);
    queue.launch_persistent(order_parts, buckets.most_parts(),
                            {kThreads, bytes + layout_.capacity * kStagedBytes}, layout_, lists);
  });
}

}  // namespace strew::detail::gpu
