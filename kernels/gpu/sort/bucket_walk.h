// How a block reads the updates of one part of a bucket. buckets.h describes their layout.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/gpu/primitives/block_scan.h"
#include "strew/kernels/gpu/sort/buckets.h"

namespace strew::detail::gpu {

// A chunk is a few adjacent updates of one tile, aligned so that they are read as a vector. At the
// ends of a slice, some of them belong to other buckets.
struct Chunk {
  std::uint32_t first;
  std::uint32_t offset;  // From the slice's start to `first`. It wraps around if negative.
  std::uint32_t slice_size;

  [[nodiscard]] __device__ bool has(int i) const { return offset + i < slice_size; }
};

// The slices that a block is reading, one for each thread, with their chunks numbered in order.
class Slices {
 public:
  struct alignas(8) Slice {
    std::uint32_t begin;
    std::uint32_t size;
  };

  // Every thread passes one slice. Threads from `count` on pass an empty one.
  template <unsigned Size>
  __device__ static Slices share(Slice extent, unsigned count) {
    const Sums chunks = block_exclusive_scan(
        extent.size == 0 ? 0 : ceil_div(extent.begin % Size + extent.size, Size));
    starts()[threadIdx.x] = chunks.before;
    extents()[threadIdx.x] = extent;
    __syncthreads();
    return {count, chunks.total};
  }

  // Finds N chunks by their numbers, with binary searches that are interleaved to hide latency. A
  // chunk whose number is past the end has no updates.
  template <unsigned Size, int N>
  __device__ void find(const std::uint32_t (&numbers)[N], Chunk (&chunks)[N]) const {
    const auto start_at = [](unsigned byte) {
      return *reinterpret_cast<const std::uint32_t*>(reinterpret_cast<const char*>(starts()) +
                                                     byte);
    };
    unsigned found[N] = {};  // In bytes, so that a step is a load, a comparison and an add.
#pragma unroll
    for (unsigned step = kMaxBlockThreads / 2; step > 0; step /= 2) {
      if (step >= count) continue;
#pragma unroll
      for (int i = 0; i < N; ++i) {
        const unsigned further = found[i] + step * sizeof(std::uint32_t);
        if (start_at(further) <= numbers[i]) found[i] = further;
      }
    }
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const Slice extent = extents()[found[i] / sizeof(std::uint32_t)];
      const std::uint32_t offset = (numbers[i] - start_at(found[i])) * Size - extent.begin % Size;
      chunks[i] = {extent.begin + offset, offset, extent.size};
    }
  }

  unsigned count;
  std::uint32_t chunks;

 private:
  __device__ static std::uint32_t* starts() {
    __shared__ std::uint32_t array[kMaxBlockThreads];
    return array;
  }
  __device__ static Slice* extents() {
    __shared__ Slice array[kMaxBlockThreads];
    return array;
  }
};

// Calls use(chunk, load(chunk.first)) for each chunk of `Size` updates. Whole warps make each call
// together. Threads take equal numbers of chunks however long the slices are, with `Depth` loads in
// flight. The block size must be a power of two. There are barriers, but none after the last call.
template <unsigned Size, int Depth, class Load, class Use>
__device__ void walk_part(const Buckets& buckets, const Part& part, Load load, Use use) {
  const unsigned count = ceil_div(buckets.tiles - part.number, part.count);
  const auto load_extent = [&](unsigned slice) -> Slices::Slice {
    if (slice >= count) return {};
    const unsigned tile = part.number + slice * part.count;
    const std::uint16_t* const bounds = buckets.bounds + buckets.first_bound(tile) + part.bucket;
    return {(tile << buckets.tile_bits) + bounds[0], static_cast<unsigned>(bounds[1] - bounds[0])};
  };

  Slices::Slice next = load_extent(threadIdx.x);
  for (unsigned done = 0; done < count; done += blockDim.x) {
    const Slices slices = Slices::share<Size>(next, std::min<unsigned>(count - done, blockDim.x));
    next = load_extent(done + blockDim.x + threadIdx.x);
    for (unsigned warp_first = threadIdx.x - NativeWarp::lane(); warp_first < slices.chunks;
         warp_first += Depth * blockDim.x) {
      std::uint32_t numbers[Depth];
#pragma unroll
      for (int i = 0; i < Depth; ++i) numbers[i] = warp_first + i * blockDim.x + NativeWarp::lane();
      Chunk chunks[Depth];
      slices.find<Size>(numbers, chunks);
      decltype(load(0U)) loaded[Depth] = {};
#pragma unroll
      for (int i = 0; i < Depth; ++i) {
        if (numbers[i] < slices.chunks) loaded[i] = load(chunks[i].first);
      }
#pragma unroll
      for (int i = 0; i < Depth; ++i) {
        if (i > 0 && warp_first + i * blockDim.x >= slices.chunks) break;
        use(chunks[i], loaded[i]);
      }
    }
  }
}

// Calls body(part) for this block's parts. Parts differ in size, so a block that finishes one takes
// the next from a global counter.
template <class Body>
__device__ void for_each_part(const Buckets& buckets, Body body) {
  __shared__ unsigned next;
  const unsigned parts = buckets.state->parts;
  for (unsigned number = blockIdx.x; number < parts; number = next) {
    body(Part(buckets.parts[number]));
    if (parts <= gridDim.x) return;
    if (threadIdx.x == 0) next = gridDim.x + atomic_fetch_inc(&buckets.state->parts_taken);
    __syncthreads();
  }
}

}  // namespace strew::detail::gpu
