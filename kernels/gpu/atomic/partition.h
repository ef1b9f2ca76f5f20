// Partitioned: updates move into buckets of neighbouring slots. Each bucket is then reduced in
// shared memory, where atomics are several times as quick as in L2, or else in L2.
//
// Fast for many narrow rows into many slots. It moves every update, which is wasted on an index
// that is hot or in runs, so a large one is sampled first and may be left to privatized.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/atomic/tables/indexed_updates.h"
#include "strew/kernels/gpu/atomic/tables/shared_tables.h"
#include "strew/kernels/gpu/primitives/sampling.h"
#include "strew/kernels/gpu/sort/bucket_walk.h"
#include "strew/kernels/gpu/sort/tile_sort.h"

namespace strew::detail::gpu {

inline constexpr int kSampleDepth = 4;
inline constexpr int kSamples = kSampleDepth * kMaxBlockThreads;

// One block decides whether the index is worth partitioning, and resets the SortState. Each thread
// owns a few samples, and the block counts those that fall in a sector that another has hit. They
// are taken in short stretches, so that both hot slots and runs show.
template <class SlotOf>
__global__ void __launch_bounds__(kMaxBlockThreads)
    sample_slots(LaunchPredicate predicate, const SlotOf slot_of, const Buckets buckets,
                 int most_repeats) {
  constexpr int kSeenBits = 17;
  __shared__ std::uint32_t seen[(1 << kSeenBits) / 32];
  if (!predicate.wait_and_test()) return;
  Slot slots[kSampleDepth][1];
#pragma unroll
  for (int i = 0; i < kSampleDepth; ++i) {
    const unsigned sample = i * kMaxBlockThreads + threadIdx.x;
    const std::int64_t position =
        sampled_position(sample / kTileStride, buckets.updates / (kSamples / kTileStride)) +
        sample % kTileStride;
    slot_of.read(position, position < buckets.updates, buckets.dropped, slots[i]);
  }
  for (unsigned i = threadIdx.x; i < std::size(seen); i += blockDim.x) seen[i] = 0;
  for (unsigned i = threadIdx.x; i < buckets.count; i += blockDim.x) buckets.state->sizes[i] = 0;
  __syncthreads();

  int repeats = 0;
#pragma unroll
  for (const auto& [slot] : slots) {
    const unsigned hash = slot / 8 * 0x9E3779B1U >> (32 - kSeenBits);
    const std::uint32_t bit = 1U << hash % 32;
    repeats += __syncthreads_count(
        (atomic_load<MemoryScope::block>(seen + hash / 32) & bit) != 0 ||
        (atomic_fetch_or<MemoryScope::block>(seen + hash / 32, bit) & bit) != 0);
  }
  if (threadIdx.x != 0) return;
  SortState& state = *buckets.state;
  state.wants_buckets = repeats <= most_repeats;
  state.wants_none = repeats > most_repeats;
  state.sorters_done = state.parts_taken = 0;
}

// What a block needs to reduce the buckets, beside the type of the values.
struct Partitioned {
  Buckets buckets;
  std::uint16_t* keys;
  Payload payload;
  BlockShape block;
  bool holds_buckets;  // In shared memory. If not, they are reduced in L2.
  bool prefetches;     // Set if most of the output will be touched.
};

// The stream of updates for one column of one part.
template <class T, int Depth>
struct PartUpdates {
  const Partitioned& from;
  const Part& part;
  std::int64_t column;
  std::int64_t row_stride;
  unsigned slots;

  [[nodiscard]] __device__ std::int64_t cells() const { return slots; }
  [[nodiscard]] __device__ static std::int64_t lanes_per_update() { return 1; }
  [[nodiscard]] __device__ std::int64_t offset_of(std::int64_t cell) const {
    return swizzled((part.bucket << from.buckets.shift) + cell) * row_stride + column;
  }

  template <class Table>
  __device__ void for_each(Table& table) const {
    constexpr int kSize = std::is_same_v<T, One> ? 8 : 4;
    struct Loaded {
      Pack<std::uint16_t, kSize> keys;
      Values<T, kSize> values;
    };
    const auto load = [&](std::uint32_t first) {
      const auto whole = [](const auto* pack) { return vendor::load_whole(pack); };
      return Loaded{
          load_values<std::uint16_t, kSize>(from.keys, first, whole),
          load_values<T, kSize>(from.payload.to, column * from.buckets.places() + first, whole)};
    };
    const unsigned mask = (1U << from.buckets.shift) - 1;
    walk_part<kSize, Depth>(from.buckets, part, load, [&](Chunk chunk, const Loaded& loaded) {
      std::uint32_t cells[kSize];
      Pack<typename Table::Acc, 1> values[kSize];
#pragma unroll
      for (int i = 0; i < kSize; ++i) {
        cells[i] = chunk.has(i) ? loaded.keys.at[i] & mask : slots;
        values[i].at[0] = std::is_same_v<T, One> ? 1 : typename Table::Acc(loaded.values.at[i]);
      }
      table.add(cells, values);
    });
  }
};

// A persistent kernel. A block takes one part of a bucket at a time, and for each column, owns a
// table of that bucket's slots. A thread takes a few adjacent updates at a time.
template <class R, class Local, class T, class Split>
__global__ void __launch_bounds__(kMaxBlockThreads, 1)
    reduce_buckets(LaunchPredicate predicate, const Partitioned from, const Split split,
                   const Accumulators<typename R::Acc> out, std::int64_t row_stride,
                   std::int64_t width) {
  // As many loads in flight as there are registers for.
  constexpr int kDepth = std::is_same_v<Split, Unsplit> && sizeof(typename R::Acc) == 4 ? 4 : 2;
  if (!predicate.wait_and_test()) return;
  const Buckets& buckets = from.buckets;
  for_each_part(buckets, [&](const Part& part) {
    const unsigned slots = 1U << buckets.shift;
    for (std::int64_t column = 0; column < width; ++column) {
      const PartUpdates<T, kDepth> updates{from, part, column, row_stride, slots};
      constexpr unsigned kLine = 128 / sizeof *out.data;
      const unsigned whole =
          std::min(slots, (buckets.dropped - (part.bucket << buckets.shift)) & ~31U);
      for (unsigned slot = (part.number * blockDim.x + threadIdx.x) * kLine;
           from.prefetches && slot < whole; slot += part.count * blockDim.x * kLine) {
        vendor::prefetch(out.data + split(updates).offset_of(split.words().cell(slot, 0)));
      }
      if (from.holds_buckets) {
        reduce_in_block<DenseStore, R, Local>(updates, split, out, /*store_size=*/1);
      } else {
        reduce_in_block<NoStore, R, Local>(updates, split, out, /*store_size=*/0);
      }
      __syncthreads();
    }
  });
}

class Partition {
 public:
  Partition(const Properties& device, const Problem& problem, TableNeeds needs, Arena& arena);

  // Samples the index, and moves the updates into buckets unless it is hot or has runs.
  template <class Element = void, class SlotOf>
  void sort(Queue& queue, const SlotOf& slot_of) const {
    queue.launch(sample_slots<SlotOf>, kMaxBlockThreads, {kMaxBlockThreads}, slot_of, to_.buckets,
                 most_repeats_);
    queue.only_if({&to_.buckets.state->wants_buckets}, [&] {
      sort_by_bucket<Element>(queue, slot_of, to_.buckets, to_.keys, to_.payload);
    });
  }

  // The same for the problem's index and any values. It is compiled once.
  void sort(Queue& queue) const;

  // Reduces the buckets. If the updates were not moved, the kernels of otherwise() run in its
  // place.
  template <class R, class Local, class T, class Otherwise, class Split = Unsplit>
  void reduce(Queue& queue, const Accumulators<typename R::Acc>& out, std::int64_t row_stride,
              Otherwise otherwise, const Split& split = {}) const {
    queue.only_if({&to_.buckets.state->wants_buckets}, [&] {
      queue.launch_persistent(reduce_buckets<R, Local, T, Split>, to_.buckets.most_parts(),
                              to_.block, to_, split, out, row_stride, problem_.width);
    });
    if (most_repeats_ < kSamples) queue.only_if({&to_.buckets.state->wants_none}, otherwise);
  }

 private:
  const Problem& problem_;
  Partitioned to_{};
  int most_repeats_ = kSamples;
};

}  // namespace strew::detail::gpu
