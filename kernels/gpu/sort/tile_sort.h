// Sorts each tile of updates by bucket, in shared memory. buckets.h describes the result.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/atomics.h"
#include "strew/kernels/gpu/primitives/block_scan.h"
#include "strew/kernels/gpu/sort/buckets.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail::gpu {

inline constexpr int kTileDepth = 1 << kTileDepthBits;

// A thread's updates lie this far apart, so that its loads are coalesced and need one address.
inline constexpr int kTileStride = 32;

// items[i] = from[i * kTileStride], where that is below `count`.
template <class T, class Item, int N>
__device__ void load_strided(const T* from, int count, Item (&items)[N]) {
#pragma unroll
  for (int i = 0; i < N; ++i)
    items[i] = i * kTileStride < count ? vendor::load_streaming(from + i * kTileStride) : T{};
}

// Reads the slots of a thread's updates, from `first` on. An update that is dropped, or whose
// offset from `first` is not below `count`, gets the slot `nowhere`.
struct IndexSlots {
  CheckedIndex index;

  template <int N>
  __device__ void read(std::int64_t first, int count, Slot nowhere, Slot (&slots)[N]) const {
    std::int64_t entries[N];
    if (index.map.is_64_bit) {
      load_strided(static_cast<const std::int64_t*>(index.map.data) + first, count, entries);
    } else {
      load_strided(static_cast<const std::int32_t*>(index.map.data) + first, count, entries);
    }
    std::uint32_t high_words = 0;
    Slot largest = 0;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      slots[i] = static_cast<Slot>(entries[i]);
      high_words |= static_cast<std::uint32_t>(entries[i] >> 32);
      largest = std::max(largest, slots[i]);
    }
    if (high_words == 0 && largest < index.slots && (N - 1) * kTileStride < count) return;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const Slot slot =
          i * kTileStride < count ? index.slot(entries[i], first + i * kTileStride) : index.slots;
      slots[i] = slot == index.slots ? nowhere : slot;
    }
  }
};

// The values that move with their keys. Each column goes to a plane of Buckets::places() elements.
struct Payload {
  const void* from = nullptr;
  void* to = nullptr;
  std::int64_t row_stride = 0;
  std::int64_t column_stride = 0;
  std::int64_t columns = 0;
  std::size_t element_size = 0;
};

// One thread's view of the tile that its block is sorting.
class TileSorter {
 public:
  __device__ TileSorter(const Buckets& buckets, unsigned tile)
      : buckets_(buckets),
        tile_(tile),
        first_(std::int64_t{tile} << buckets.tile_bits),
        left_(static_cast<int>(
            std::min<std::int64_t>(buckets.updates - first_, 1 << buckets.tile_bits) - origin(0))) {
  }

  // Shared memory holds a count for each bucket, one for dropped updates, and their total. The
  // staging area for the tile follows them.
  STREW_INLINE static unsigned count_words(const Buckets& buckets) {
    return round_up(buckets.count + 2, 4U);
  }

  // The position of this thread's ith update in the tile before it is sorted.
  [[nodiscard]] __device__ static unsigned origin(int i) {
    return (threadIdx.x / kTileStride * kTileDepth + i) * kTileStride + threadIdx.x % kTileStride;
  }

  // Dropped updates go to a spare bucket, which sorts last and is normally not written out.
  template <class SlotOf>
  __device__ void read(const SlotOf& slot_of, Slot (&slots)[kTileDepth]) const {
    slot_of.read(first_ + origin(0), left_, buckets_.count << buckets_.shift, slots);
  }

  // Finds each update's place in the sorted tile.
  __device__ void place(const Slot (&slots)[kTileDepth]) {
    auto* const counts = shared_memory<std::uint32_t>();
    for (unsigned i = threadIdx.x; i <= buckets_.count; i += blockDim.x) counts[i] = 0;
    unsigned counters[kTileDepth];
#pragma unroll
    for (int i = 0; i < kTileDepth; ++i) counters[i] = slots[i] >> buckets_.shift;
    __syncthreads();
    take_ranks</*AllPresent=*/true>(counts, counters, places_);
    exclusive_scan_in_place(counts, buckets_.count + 1);
#pragma unroll
    for (int i = 0; i < kTileDepth; ++i) places_[i] += counts[slots[i] >> buckets_.shift];
    placed_ = counts[buckets_.count];
  }

  // Makes move() write out the dropped updates too.
  __device__ void keep_dropped() { placed_ = left_ + origin(0); }

  __device__ void publish_bounds() const {
    const auto* const starts = shared_memory<std::uint32_t>();
    for (unsigned i = threadIdx.x; i <= buckets_.count; i += blockDim.x) {
      buckets_.bounds[buckets_.first_bound(tile_) + i] = starts[i];
      if (i < buckets_.count && starts[i + 1] != starts[i])
        atomic_add(buckets_.state->sizes + i, starts[i + 1] - starts[i]);
    }
  }

  // Puts this thread's items in their places, and then the whole tile in `array`.
  template <class Item>
  __device__ void move(const Item (&items)[kTileDepth], Item* array) const {
    auto* const stage = shared_memory<std::uint32_t>() + count_words(buckets_);
#pragma unroll
    for (int i = 0; i < kTileDepth; ++i) reinterpret_cast<Item*>(stage)[places_[i]] = items[i];
    __syncthreads();
    const unsigned vectors =
        round_up<unsigned>(placed_, kVectorBytes) * sizeof(Item) / kVectorBytes;
#pragma unroll
    for (unsigned round = 0, i = threadIdx.x; round < sizeof items / kVectorBytes;
         ++round, i += blockDim.x) {
      if (i < vectors) {
        reinterpret_cast<vendor::Quad*>(array + first_)[i] =
            reinterpret_cast<const vendor::Quad*>(stage)[i];
      }
    }
  }

  template <class Element>
  __device__ void move_payload(const Payload& payload) const {
#pragma unroll 1
    for (std::int64_t column = 0; column < payload.columns; ++column) {
      // The address is recomputed for each column, or the compiler would keep them all in
      // registers.
      const Element* from = static_cast<const Element*>(payload.from) +
                            column * payload.column_stride +
                            (first_ + vendor::optimisation_barrier(origin(0))) * payload.row_stride;
      Element elements[kTileDepth];
#pragma unroll
      for (int i = 0; i < kTileDepth; ++i, from += kTileStride * payload.row_stride)
        elements[i] = i * kTileStride < left_ ? *from : 0;
      __syncthreads();
      move(elements, static_cast<Element*>(payload.to) + column * buckets_.places());
    }
  }

 private:
  const Buckets& buckets_;
  unsigned tile_;
  std::int64_t first_;
  int left_;  // Updates from this thread's first to the end of the tile.
  std::uint32_t places_[kTileDepth];
  std::uint32_t placed_;
};

// Cuts the buckets into parts. One block calls it, once the sizes are known.
__device__ inline void list_parts(const Buckets& buckets) {
  auto* const firsts = shared_memory<std::uint32_t>();
  auto* const starts = firsts + TileSorter::count_words(buckets);
  for (unsigned i = threadIdx.x; i < buckets.count; i += blockDim.x) {
    const std::uint32_t size = atomic_load(buckets.state->sizes + i);
    starts[i] = size;
    firsts[i] = size == 0 ? 0 : std::min((size - 1) / buckets.part_size + 1, buckets.tiles);
  }
  exclusive_scan_in_place(firsts, buckets.count);
  exclusive_scan_in_place(starts, buckets.count);
  for (unsigned part = threadIdx.x; part < firsts[buckets.count]; part += blockDim.x) {
    unsigned bucket = 0;
    for (unsigned left = buckets.count; left > 1; left -= left / 2) {
      if (firsts[bucket + left / 2] <= part) bucket += left / 2;
    }
    buckets.parts[part] = {bucket, part - firsts[bucket], firsts[bucket + 1] - firsts[bucket],
                           starts[bucket]};
  }
  if (threadIdx.x != 0) return;
  buckets.state->parts = firsts[buckets.count];
  buckets.state->placed = starts[buckets.count];
}

// A block owns one tile at a time, and a thread owns kTileDepth of its updates. The last block to
// finish also lists the parts.
//
// A key has the low bits of the slot. A 32-bit key has the update's position in the tile below
// them, and a 16-bit key is swizzled. Element is void if there is no payload.
template <class SlotOf, class Key, class Element>
__global__ void __launch_bounds__(kMaxBlockThreads)
    sort_tiles(LaunchPredicate predicate, const SlotOf slot_of, const Buckets buckets, Key* keys,
               const Payload payload) {
  if (!predicate.wait_and_test()) return;
  for (unsigned tile = blockIdx.x; tile < buckets.tiles; tile += gridDim.x) {
    TileSorter sorter(buckets, tile);
    Slot slots[kTileDepth];
    sorter.read(slot_of, slots);
    sorter.place(slots);
    sorter.publish_bounds();
    Key tile_keys[kTileDepth];
#pragma unroll
    for (int i = 0; i < kTileDepth; ++i)
      tile_keys[i] = sizeof(Key) == 4 ? (slots[i] << buckets.tile_bits) + TileSorter::origin(i)
                                      : swizzled(slots[i]);
    sorter.move(tile_keys, keys);
    if constexpr (!std::is_void_v<Element>) sorter.move_payload<Element>(payload);
  }

  __syncthreads();
  const bool is_last = threadIdx.x == 0 && atomic_inc_fetch<MemoryOrder::acq_rel>(
                                               &buckets.state->sorters_done) == gridDim.x;
  if (__syncthreads_or(is_last)) list_parts(buckets);
}

inline BlockShape tile_sort_block(const Buckets& buckets, std::size_t staged_bytes) {
  const std::size_t count_bytes = TileSorter::count_words(buckets) * sizeof(std::uint32_t);
  return {1 << (buckets.tile_bits - kTileDepthBits),
          count_bytes + std::max(staged_bytes << buckets.tile_bits, count_bytes)};
}

template <class Element = void, class SlotOf, class Key>
void sort_by_bucket(Queue& queue, const SlotOf& slot_of, const Buckets& buckets, Key* keys,
                    const Payload& payload = {}) {
  const BlockShape block = tile_sort_block(buckets, std::max(sizeof(Key), payload.element_size));
  queue.launch_persistent(sort_tiles<SlotOf, Key, Element>, buckets.tiles, block, slot_of, buckets,
                          keys, payload);
}

}  // namespace strew::detail::gpu
