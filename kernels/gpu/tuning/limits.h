// Sizes that the kernels are compiled for, and that the host plans with. They hold on every card.
#pragma once

#include <cstddef>
#include <cstdint>

namespace strew::detail::gpu {

inline constexpr int kBlockThreads = 256;
inline constexpr int kMaxBlockThreads = 1024;
inline constexpr std::int64_t kLeastWarpLanes = 32;

// The least that a load or an atomic moves.
inline constexpr std::int64_t kSectorBytes = 32;

// What a kernel with dynamic shared memory may have in arrays of its own.
inline constexpr std::size_t kMaxStaticSharedBytes = 13 << 10;

// A table of float sums in shared memory has this many cells more, for copies of its hot ones.
inline constexpr unsigned kSpareCells = 2048;

// The sums that blocks evict from a few slots all queue on one line of L2, so shared memory evicts
// half as often as long_sums.h does.
inline constexpr int kSharedEvictionPeriod = 512;

// How many floats one vector atomic adds.
inline constexpr int kAtomicVector = 4;

// With over 2^kMaxBucketBits buckets, a tile's share of one would be less than a sector.
inline constexpr int kMaxBucketBits = 12;

// A partition's keys are this many low bits of the slots.
inline constexpr int kKeyBits = 16;

// A thread of the tile sort holds 2^kTileDepthBits updates, and a block has 256 to 1024 threads.
inline constexpr int kTileDepthBits = 4;
inline constexpr int kLeastTileBits = 8 + kTileDepthBits;
inline constexpr int kMostTileBits = 10 + kTileDepthBits;

struct BlockShape {
  int threads = kBlockThreads;
  std::size_t shared_bytes = 0;
};

}  // namespace strew::detail::gpu
