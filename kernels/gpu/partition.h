// Partitioned: updates move into buckets of neighbouring slots, and are then applied in that order,
// so that the part of the output in use stays in L2, or for counts in shared memory.
//
// Fast for many narrow rows into an output beyond L2. It reads the index twice and moves every
// update, which is wasted where the output is cached anyway.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "strew/atomics/atomics.h"
#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/elements.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/queue.h"

namespace strew::detail::gpu {

// One for each thread of a block.
inline constexpr int kMaxBuckets = kBlockThreads;

// How many 32-bit counts a block can hold: a power of two.
inline std::int64_t counting_window(const vendor::Properties& device) {
  return std::int64_t{1} << (slot_bits(device.shared_bytes_per_block / sizeof(std::uint32_t)) - 1);
}

// Updates that go nowhere are left out.
struct Buckets {
  int shift;  // A slot's bucket is slot >> shift.
  Slot dropped;
  std::int64_t updates;
  Slot* slots;
  std::uint32_t* sizes;
  std::uint32_t* ends;  // While updates move, each bucket's cursor.
};

// Rows of values that move with their slots, as `pieces` of `size` bytes.
struct Cargo {
  const std::byte* from = nullptr;
  std::byte* to = nullptr;
  std::int64_t from_stride = 0;  // In bytes.
  std::int64_t pieces = 0;
  std::size_t size = 0;
};

// A source of slots loads and decodes in two steps, so that many loads can be in flight.
struct IndexSlots {
  using Key = std::int64_t;
  CheckedIndex index;

  [[nodiscard]] __device__ Key load(std::int64_t position) const { return index.map.at(position); }
  [[nodiscard]] __device__ Slot slot(Key key, std::int64_t position) const {
    return index.slot(key, position);
  }
};

inline constexpr int kTileDepth = 16;
inline constexpr int kTile = kTileDepth * kBlockThreads;

// The slots of this thread's part of the tile that starts at `first`.
template <class SlotOf>
__device__ void load_tile(const SlotOf& slot_of, const Buckets& buckets, std::int64_t first,
                          Slot (&slots)[kTileDepth]) {
  typename SlotOf::Key keys[kTileDepth];
  const auto position = [&](int i) { return first + i * kBlockThreads + threadIdx.x; };
#pragma unroll
  for (int i = 0; i < kTileDepth; ++i)
    keys[i] = slot_of.load(std::min(position(i), buckets.updates - 1));
#pragma unroll
  for (int i = 0; i < kTileDepth; ++i) {
    slots[i] = position(i) < buckets.updates ? slot_of.slot(keys[i], position(i)) : buckets.dropped;
  }
}

// The sum of the values of the threads before this one.
__device__ inline std::uint32_t sum_before(std::uint32_t value) {
  __shared__ std::uint32_t warp_sums[kBlockThreads / 32];
  const NativeWarp warp = NativeWarp::whole();
  const unsigned lane = NativeWarp::lane();
  std::uint32_t sum = value;
  for (unsigned distance = 1; distance < NativeWarp::width(); distance *= 2) {
    const std::uint32_t other = warp.shuffle(sum, lane >= distance ? lane - distance : lane);
    if (lane >= distance) sum += other;
  }
  if (lane == NativeWarp::width() - 1) warp_sums[threadIdx.x / NativeWarp::width()] = sum;
  __syncthreads();
  for (unsigned i = 0; i < threadIdx.x / NativeWarp::width(); ++i) sum += warp_sums[i];
  __syncthreads();
  return sum - value;
}

template <class SlotOf>
__global__ void __launch_bounds__(kBlockThreads)
    size_buckets(const SlotOf slot_of, const Buckets buckets) {
  constexpr unsigned kReplicas = 8;
  __shared__ std::uint32_t storage[kMaxBuckets * kReplicas];
  const BlockSum<std::uint32_t> sizes(storage, kMaxBuckets, kReplicas);
  for (std::int64_t tile = blockIdx.x; tile * kTile < buckets.updates; tile += gridDim.x) {
    Slot slots[kTileDepth];
    load_tile(slot_of, buckets, tile * kTile, slots);
#pragma unroll
    for (const Slot slot : slots) {
      if (slot != buckets.dropped) sizes.add(slot >> buckets.shift, 1);
    }
  }
  sizes.flush(buckets.sizes);
}

// Sets each cursor to the start of its bucket.
void open_buckets(Queue& queue, const Buckets& buckets);

// Copies the rows of a sorted tile. Their sources lie within the tile, so L1 serves the gather.
template <class Piece, class Target>
__device__ void move_cargo(const Cargo& cargo, std::int64_t first, const std::uint16_t* origins,
                           unsigned count, Target target) {
  const auto source = [&](unsigned i) {
    return reinterpret_cast<const Piece*>(cargo.from + (first + origins[i]) * cargo.from_stride);
  };
  for (std::int64_t piece = 0; piece < cargo.pieces; ++piece) {
    Piece loaded[kTileDepth];
#pragma unroll
    for (unsigned k = 0, i = threadIdx.x; k < kTileDepth; ++k, i += kBlockThreads) {
      if (i < count) loaded[k] = source(i)[piece];
    }
#pragma unroll
    for (unsigned k = 0, i = threadIdx.x; k < kTileDepth; ++k, i += kBlockThreads) {
      if (i < count)
        reinterpret_cast<Piece*>(cargo.to)[target(i) * cargo.pieces + piece] = loaded[k];
    }
  }
}

// A block sorts a tile by bucket in shared memory, so that it writes to each bucket in one stretch.
template <class SlotOf, bool HasCargo>
__global__ void __launch_bounds__(kBlockThreads)
    fill_buckets(const SlotOf slot_of, const Buckets buckets, const Cargo cargo) {
  __shared__ std::uint32_t starts[kMaxBuckets];  // Within the tile; at first, the sizes.
  __shared__ std::uint32_t shifts[kMaxBuckets];  // From a place in the tile to its place in memory.
  __shared__ std::uint32_t count;
  __shared__ Slot sorted[kTile];
  __shared__ std::uint16_t origins[HasCargo ? kTile : 1];
  const std::int64_t first = std::int64_t{blockIdx.x} * kTile;

  starts[threadIdx.x] = 0;
  Slot slots[kTileDepth];
  load_tile(slot_of, buckets, first, slots);
  __syncthreads();
  std::uint32_t ranks[kTileDepth];
#pragma unroll
  for (int i = 0; i < kTileDepth; ++i) {
    if (slots[i] == buckets.dropped) continue;
    ranks[i] = atomic_fetch_inc<MemoryScope::block>(&starts[slots[i] >> buckets.shift]);
  }
  __syncthreads();

  const std::uint32_t size = starts[threadIdx.x];
  const std::uint32_t reserved = size != 0 ? atomic_fetch_add(&buckets.ends[threadIdx.x], size) : 0;
  const std::uint32_t start = sum_before(size);
  starts[threadIdx.x] = start;
  if (threadIdx.x == kBlockThreads - 1) count = start + size;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < kTileDepth; ++i) {
    if (slots[i] == buckets.dropped) continue;
    const std::uint32_t place = starts[slots[i] >> buckets.shift] + ranks[i];
    sorted[place] = slots[i];
    if constexpr (HasCargo) origins[place] = i * kBlockThreads + threadIdx.x;
  }
  shifts[threadIdx.x] = reserved - start;
  __syncthreads();

  const auto target = [&](unsigned i) -> std::int64_t {
    return shifts[sorted[i] >> buckets.shift] + i;
  };
  for (unsigned i = threadIdx.x; i < count; i += kBlockThreads)
    buckets.slots[target(i)] = sorted[i];
  if constexpr (HasCargo) {
    if (cargo.size == 1) move_cargo<std::uint8_t>(cargo, first, origins, count, target);
    if (cargo.size == 2) move_cargo<std::uint16_t>(cargo, first, origins, count, target);
    if (cargo.size == 4) move_cargo<std::uint32_t>(cargo, first, origins, count, target);
  }
}

class Partition {
 public:
  // Buckets have `wanted` slots, a power of two, or more if there would be too many.
  Partition(const Problem& problem, std::int64_t wanted, Arena& arena)
      : buckets_{std::max(slot_bits(wanted) - 1,
                          slot_bits(problem.slots - 1) - slot_bits(kMaxBuckets - 1)),
                 problem.slots,
                 problem.updates,
                 arena.take<Slot>(problem.updates),
                 arena.take<std::uint32_t>(kMaxBuckets),
                 arena.take<std::uint32_t>(kMaxBuckets)} {}

  [[nodiscard]] const Buckets& buckets() const { return buckets_; }

  template <bool HasCargo = false, class SlotOf>
  Buckets run(Queue& queue, const SlotOf& slot_of, const Cargo& cargo = {}) const {
    queue.enqueue([&](vendor::Stream stream) {
      return vendor::zero_async(buckets_.sizes, kMaxBuckets * sizeof *buckets_.sizes, stream);
    });
    const std::int64_t threads = ceil_div<std::int64_t>(buckets_.updates, kTile) * kBlockThreads;
    queue.launch(size_buckets<SlotOf>,
                 std::min(threads, queue.resident_threads(size_buckets<SlotOf>, {})), {}, slot_of,
                 buckets_);
    open_buckets(queue, buckets_);
    queue.launch(fill_buckets<SlotOf, HasCargo>, threads, {}, slot_of, buckets_, cargo);
    return buckets_;
  }

 private:
  Buckets buckets_;
};

// The same problem, on a partitioned copy of its index and values.
Problem partition_rows(Queue& queue, const Problem& problem, Arena& arena);

}  // namespace strew::detail::gpu
