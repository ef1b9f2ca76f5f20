#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "strew/kernels/gpu/sort/buckets.h"

namespace strew::detail::gpu {
namespace {

// Long tiles make long slices, which are read efficiently. But each multiprocessor needs at least
// one tile, and preferably two.
int tile_bits_for(const Properties& device, const Problem& problem, unsigned buckets,
                  std::size_t staged_bytes) {
  const int for_one = floor_log2(problem.updates / device.multiprocessors + 1);
  const int wanted = std::max(for_one - 1, std::min(for_one, kMostTileBits - 1));
  const std::size_t room =
      device.shared_bytes_per_block - kMaxStaticSharedBytes - (buckets + 8) * sizeof(std::uint32_t);
  return std::min(std::clamp(wanted, kLeastTileBits, kMostTileBits),
                  floor_log2(room / staged_bytes));
}

}  // namespace

int least_shift(Slot slots) { return std::max(slot_bits(slots - 1) - kMaxBucketBits, 0); }

Buckets take_buckets(const Properties& device, const Problem& problem, const BucketRequest& request,
                     Arena& arena) {
  Buckets buckets{};
  buckets.shift = request.shift;
  buckets.count = ((problem.slots - 1) >> request.shift) + 1;
  buckets.tile_bits = tile_bits_for(device, problem, buckets.count, request.staged_bytes);
  buckets.tiles = static_cast<unsigned>(((problem.updates - 1) >> buckets.tile_bits) + 1);
  buckets.part_size = request.part_size;
  buckets.dropped = problem.slots;
  buckets.updates = problem.updates;
  buckets.bounds = arena.take<std::uint16_t>(buckets.first_bound(buckets.tiles));
  buckets.parts = arena.take<Part>(buckets.most_parts());
  return buckets;
}

}  // namespace strew::detail::gpu
