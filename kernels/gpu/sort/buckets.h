// The layout of updates that have been partitioned into buckets of neighbouring slots.
//
// Each tile of updates is sorted by bucket on its own, so the index is read only once. A bucket
// then consists of one slice of each tile, which a table of bounds locates. tile_sort.h writes this
// layout, and bucket_walk.h reads it. Dropped updates are left out.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// A block's work: the slices of one bucket in tile `number`, and every `count`th tile after it.
struct alignas(16) Part {
  unsigned bucket;
  unsigned number;
  unsigned count;
  std::uint32_t start;  // How many updates the earlier buckets have.
};

// What the kernels of one sort share in device memory. It must start as zeros.
struct SortState {
  // These are device flags. At most one of them is raised.
  std::int64_t wants_buckets;
  std::int64_t wants_none;

  std::uint32_t sorters_done;
  std::uint32_t parts;
  std::uint32_t parts_taken;
  std::uint32_t placed;  // How many updates are not dropped.
  std::uint32_t sizes[1 << kMaxBucketBits];
};

struct Buckets {
  int shift;  // A slot's bucket is slot >> shift.
  int tile_bits;
  unsigned count;
  unsigned tiles;
  std::uint32_t part_size;  // A larger bucket has several parts.
  Slot dropped;
  std::int64_t updates;
  std::uint16_t* bounds;  // For each tile, count + 1 of them.
  Part* parts;
  SortState* state;

  // The size of an array that holds something for each update.
  [[nodiscard]] STREW_INLINE std::int64_t places() const {
    return round_up<std::int64_t>(updates, kVectorBytes);
  }
  [[nodiscard]] STREW_INLINE std::int64_t first_bound(unsigned tile) const {
    return std::int64_t{tile} * (count + 1);
  }
  [[nodiscard]] std::int64_t most_parts() const { return count + updates / part_size; }
};

// Slots that are a power of two apart would share a bank of shared memory, and swizzled ones do
// not. The swizzle changes only the low five bits, and is its own inverse.
inline constexpr int kSwizzledBits = 5;
__device__ inline Slot swizzled(Slot slot) { return slot ^ ((slot >> 5 ^ slot >> 10) & 31); }

struct BucketRequest {
  int shift;  // At least least_shift().
  std::uint32_t part_size;
  std::size_t staged_bytes;  // The tile sort's shared memory for each update.
};

// The least shift that leaves at most 2^kMaxBucketBits buckets.
int least_shift(Slot slots);

// The caller must point the result's `state` at a zeroed SortState.
Buckets take_buckets(const Properties& device, const Problem& problem, const BucketRequest& request,
                     Arena& arena);

}  // namespace strew::detail::gpu
