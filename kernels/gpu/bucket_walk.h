// A block reads the updates of one part of a bucket. buckets.h has the form that they are in.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/gpu/block_counts.h"
#include "strew/kernels/gpu/buckets.h"

namespace strew::detail::gpu {

// Adjacent updates of one tile, aligned so that they are read as a vector. At the ends of a
// segment, some belong to other buckets.
struct Bunch {
  std::uint32_t first;
  std::uint32_t offset;  // Of the first from the start of the segment, wrapping if it is before it.
  std::uint32_t segment_size;

  [[nodiscard]] __device__ bool has(int i) const { return offset + i < segment_size; }
};

// The segments that a block has in hand, one for each thread, with their bunches numbered in order.
class Segments {
 public:
  struct alignas(8) Span {
    std::uint32_t begin;
    std::uint32_t size;
  };

  // Every thread brings one, which is empty if it is not among the first `count`.
  template <unsigned Size>
  __device__ static Segments share(Span span, unsigned count) {
    const Sums bunches =
        sum_over_block(span.size == 0 ? 0 : ceil_div(span.begin % Size + span.size, Size));
    starts()[threadIdx.x] = bunches.before;
    spans()[threadIdx.x] = span;
    __syncthreads();
    return {count, bunches.total};
  }

  // A bunch whose number is past the end has no members. The searches overlap each other's waits.
  template <unsigned Size, int N>
  __device__ void find(const std::uint32_t (&numbers)[N], Bunch (&bunches)[N]) const {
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
      const Span span = spans()[found[i] / sizeof(std::uint32_t)];
      const std::uint32_t offset = (numbers[i] - start_at(found[i])) * Size - span.begin % Size;
      bunches[i] = {span.begin + offset, offset, span.size};
    }
  }

  unsigned count;
  std::uint32_t bunches;

 private:
  __device__ static std::uint32_t* starts() {
    __shared__ std::uint32_t array[kMaxBlockThreads];
    return array;
  }
  __device__ static Span* spans() {
    __shared__ Span array[kMaxBlockThreads];
    return array;
  }
};

// Calls use(bunch, load(bunch.first)) for bunches of `Size`. Whole warps make each call together.
// Threads take equal numbers of bunches however long the segments are, with `Depth` loads in
// flight. The block is a power of two. There are barriers, but none after the last call.
template <unsigned Size, int Depth, class Load, class Use>
__device__ void walk_part(const Buckets& buckets, const Part& part, Load load, Use use) {
  const unsigned count = ceil_div(buckets.tiles - part.number, part.count);
  const auto load_span = [&](unsigned segment) -> Segments::Span {
    if (segment >= count) return {};
    const unsigned tile = part.number + segment * part.count;
    const std::uint16_t* const bounds = buckets.bounds + buckets.first_bound(tile) + part.bucket;
    return {(tile << buckets.tile_bits) + bounds[0], static_cast<unsigned>(bounds[1] - bounds[0])};
  };

  Segments::Span next = load_span(threadIdx.x);
  for (unsigned done = 0; done < count; done += blockDim.x) {
    const Segments segments =
        Segments::share<Size>(next, std::min<unsigned>(count - done, blockDim.x));
    next = load_span(done + blockDim.x + threadIdx.x);
    for (unsigned warp_first = threadIdx.x - NativeWarp::lane(); warp_first < segments.bunches;
         warp_first += Depth * blockDim.x) {
      std::uint32_t numbers[Depth];
#pragma unroll
      for (int i = 0; i < Depth; ++i) numbers[i] = warp_first + i * blockDim.x + NativeWarp::lane();
      Bunch bunches[Depth];
      segments.find<Size>(numbers, bunches);
      decltype(load(0U)) loaded[Depth] = {};
#pragma unroll
      for (int i = 0; i < Depth; ++i) {
        if (numbers[i] < segments.bunches) loaded[i] = load(bunches[i].first);
      }
#pragma unroll
      for (int i = 0; i < Depth; ++i) {
        if (i > 0 && warp_first + i * blockDim.x >= segments.bunches) break;
        use(bunches[i], loaded[i]);
      }
    }
  }
}

// Calls body(part) for this block's parts. They differ in size, so they go to whoever is free.
template <class Body>
__device__ void for_each_part(const Buckets& buckets, Body body) {
  __shared__ unsigned next;
  const unsigned parts = buckets.progress->parts;
  for (unsigned number = blockIdx.x; number < parts; number = next) {
    body(Part(buckets.parts[number]));
    if (parts <= gridDim.x) return;
    if (threadIdx.x == 0) next = gridDim.x + atomic_fetch_inc(&buckets.progress->parts_taken);
    __syncthreads();
  }
}

}  // namespace strew::detail::gpu
