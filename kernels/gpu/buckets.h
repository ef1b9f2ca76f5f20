// Updates in buckets of neighbouring slots, after one read of the index.
//
// Each tile of updates is sorted by bucket where it lies, so no tile needs to know of any other. A
// bucket is then a segment of each tile, which a table of bounds finds. tile_sort.h makes this
// form, and bucket_walk.h reads it. Updates that go nowhere are left out.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/queue.h"

namespace strew::detail::gpu {

// With more, a segment would be a fraction of a sector.
inline constexpr int kMaxBucketBits = 12;

// A partition's keys are this many low bits of the slots.
inline constexpr int kKeyBits = 16;
inline constexpr std::int64_t kMaxPartitionedSlots = std::int64_t{1} << (kMaxBucketBits + kKeyBits);

// A block's work: the segments of one bucket in tile `number`, and every `count`th tile after it.
struct alignas(16) Part {
  unsigned bucket;
  unsigned number;
  unsigned count;
  std::uint32_t start;  // How many updates the earlier buckets have.
};

// It starts as zeros.
struct Progress {
  // Verdicts, of which one at most is raised.
  std::int64_t wants_buckets;
  std::int64_t wants_none;

  std::uint32_t sorters_done;
  std::uint32_t parts;
  std::uint32_t parts_taken;
  std::uint32_t placed;  // Updates that go somewhere.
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
  Progress* progress;

  // The size of an array that holds something for each update.
  [[nodiscard]] STREW_INLINE std::int64_t places() const {
    return round_up<std::int64_t>(updates, kVectorBytes);
  }
  [[nodiscard]] STREW_INLINE std::int64_t first_bound(unsigned tile) const {
    return std::int64_t{tile} * (count + 1);
  }
  [[nodiscard]] std::int64_t most_parts() const { return count + updates / part_size; }
};

// Slots a power of two apart would share a bank of shared memory, and their keys do not. It changes
// only the low five bits, and undoes itself.
inline constexpr int kSwizzledBits = 5;
__device__ inline Slot swizzled(Slot slot) { return slot ^ ((slot >> 5 ^ slot >> 10) & 31); }

// How many updates a thread of the tile sort holds.
inline constexpr int kTileDepthBits = 4;

struct BucketRequest {
  int shift;  // It must leave few enough buckets.
  std::uint32_t part_size;
  std::size_t staged_bytes;  // The tile sort's shared memory for each update.
};

// The least shift that leaves few enough buckets.
int least_shift(Slot slots);

// Their progress is yet to be set.
Buckets take_buckets(const vendor::Properties& device, const Problem& problem,
                     const BucketRequest& request, Arena& arena);

}  // namespace strew::detail::gpu
