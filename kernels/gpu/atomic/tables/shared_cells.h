// Accumulators in shared memory that stay quick however hot one of them is.
//
// On NVIDIA cards, shared memory has a native atomic add only for 32-bit integers. A 64-bit integer
// takes two such adds. A float takes a compare-exchange loop, in which a cell accepts one update
// for each round trip. So a cell that a sample shows to be hot is replicated: it gets a group of
// spare cells, one for each lane. The cell itself then holds their address, as the payload of a
// signalling NaN, which no add can produce.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/atomics.h"
#include "strew/kernels/common/exact/estimate.h"
#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/common/reductions.h"
#include "strew/kernels/gpu/atomic/plans/table_plans.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// array[i], for an array in registers, which an index known only at run time would move to memory.
template <class T, int N>
__device__ T element_at(const T (&array)[N], unsigned i) {
  T element = array[0];
#pragma unroll
  for (unsigned other = 1; other < N; ++other) element = i == other ? array[other] : element;
  return element;
}

// An add in f64 that gives NaN if it has to round. So a sum that is not NaN is exact.
struct AddOrSpoil {
  template <class T>
  static constexpr T kIdentity = -0.0;

  __device__ double operator()(double a, double b) const {
    const TwoSum both = two_sum(a, b);
    return both.error == 0 ? both.sum : NAN;
  }
};

template <class R>
class SharedCells {
  using Acc = typename R::Acc;
  using Word = Bits<Acc>;
  static constexpr bool kSpoils = std::is_same_v<typename R::Combine, AddOrSpoil>;
  static constexpr bool kAdds = std::is_same_v<typename R::Combine, op::Add> || kSpoils;

 public:
  static constexpr bool kReplicatesHot =
      kAdds && std::is_floating_point_v<Acc> && !vendor::kAddsSharedFloats;
  static constexpr unsigned kSpares = kReplicatesHot ? kSpareCells : 0;
  static constexpr unsigned kGroupSize = 32;
  static constexpr unsigned kGroups = kSpares / kGroupSize;

  // The spares and then the cells begin the block's dynamic shared memory. Every thread constructs
  // them, and flushes them.
  __device__ SharedCells(unsigned count, unsigned replicas)
      : cells_(accs() + kSpares, count, replicas), replicas_(replicas), draws_(~thread_number()) {}

  // The shared memory that follows that many cells.
  __device__ static void* after(unsigned count) { return accs() + kSpares + count; }

  // Every thread calls it, before any add, with a sample of its cells. Each sample is the first of
  // an element's `words` cells. The samples are counted in the cells' own low bits, which in the
  // identity are zero.
  template <int N>
  __device__ void replicate_hot(const std::uint32_t (&sample)[N], std::uint32_t none,
                                unsigned words) {
    __shared__ unsigned taken;
    if (threadIdx.x == 0) taken = 0;
    __syncthreads();
    const unsigned often = std::max(N * blockDim.x / 512, 4U);
#pragma unroll
    for (const std::uint32_t cell : sample) {
      auto* const count = reinterpret_cast<std::uint32_t*>(accs() + place_of(cell));
      if (cell == none || (atomic_load<MemoryScope::block>(count) & 0xFFFF) >= often ||
          (atomic_inc_fetch<MemoryScope::block>(count) & 0xFFFF) != often) {
        continue;
      }
      // The hottest cells get here first, and so get the groups if there are too few.
      const unsigned group = atomic_fetch_add<MemoryScope::block>(&taken, words);
      for (unsigned word = 0; word < words && group + word < kGroups; ++word)
        owners()[group + word] = place_of(cell + word);
    }
    __syncthreads();
    groups_ = std::min(taken, unsigned{kGroups});
#pragma unroll
    for (const std::uint32_t cell : sample) {
      if (cell != none)
        atomic_store<MemoryScope::block>(accs() + place_of(cell), Acc{R::kIdentity});
    }
    for (unsigned i = threadIdx.x; i < groups_ * kGroupSize; i += blockDim.x)
      accs()[i] = R::kIdentity;
    __syncthreads();
    if (threadIdx.x < groups_) *word(owners()[threadIdx.x]) = kForward + threadIdx.x * kGroupSize;
    __syncthreads();
  }

  // Skips cells that are `none`. If it evicts the ith cell, it calls take_evicted(i, sum). If that
  // is null, it evicts nothing.
  template <int N, class TakeEvicted>
  __device__ void add(const std::uint32_t (&cells)[N], const Acc (&values)[N], std::uint32_t none,
                      [[maybe_unused]] TakeEvicted take_evicted) const {
    unsigned places[N];
#pragma unroll
    for (int i = 0; i < N; ++i) places[i] = place_of(cells[i]);
    if constexpr (kReplicatesHot) {
      // A warp that has aggregated its updates sends them from its first lane. So each warp starts
      // at a different spare, or all of them would meet on one.
      const unsigned lane = (threadIdx.x + threadIdx.x / kGroupSize) % kGroupSize;
#pragma unroll
      for (int i = 0; i < N && groups_ != 0; ++i) {
        const Word spare =
            (cells[i] != none ? atomic_load<MemoryScope::block>(word(places[i])) : 0) - kForward;
        if (spare < kSpares) places[i] = static_cast<unsigned>(spare) + lane;
      }
    }
#pragma unroll
    for (int i = 0; i < N; ++i) {
      if (cells[i] != none) add_at(accs() + places[i], values[i]);
    }
    if constexpr (is_f32_sum<R> && !std::is_null_pointer_v<TakeEvicted>) {
      const unsigned i = draws_.template below<kSharedEvictionPeriod>();
      if (__builtin_expect(i < N, 0) && element_at(cells, i) != none) {
        Acc* const acc = accs() + element_at(places, i);
        // A sum that is not much larger than its term has cost that term little precision. Nearly
        // all are like that in a table that has many cells.
        constexpr float kHarmlessRatio = 128;
        const float sum = atomic_load<MemoryScope::block>(acc);
        if (std::fabs(sum) > kHarmlessRatio * std::fabs(element_at(values, i)))
          take_evicted(i, atomic_exchange<MemoryScope::block>(acc, Acc{R::kIdentity}));
      }
    }
  }

  // For cells that are never replicated.
  __device__ void add(unsigned cell, Acc value) const { add_at(accs() + place_of(cell), value); }

  // Calls sink(cell, total) for each that is not the identity.
  template <class Sink>
  __device__ void flush_to(Sink sink) const {
    gather_spares();
    cells_.flush_to(sink);
  }

  // In place of flush_to(), for cells that have one replica.
  [[nodiscard]] __device__ Acc* totals() const {
    gather_spares();
    __syncthreads();
    return accs() + kSpares;
  }

 private:
  static constexpr Word kForward =
      static_cast<Word>(sizeof(Acc) == 4 ? 0x7F800001 : 0x7FF0000000000001);

  __device__ static Acc* accs() { return shared_memory<Acc>(); }
  __device__ static Word* word(unsigned place) { return reinterpret_cast<Word*>(accs() + place); }

  // For each group of spares, the place of the cell that it replicates.
  __device__ static unsigned* owners() {
    __shared__ unsigned places[kGroups];
    return places;
  }

  [[nodiscard]] __device__ unsigned place_of(unsigned cell) const {
    return kSpares + cell * replicas_ + (threadIdx.x & (replicas_ - 1));
  }

  __device__ void gather_spares() const {
    if constexpr (kReplicatesHot) {
      if (groups_ != 0) __syncthreads();
      if (const unsigned group = threadIdx.x; group < groups_) {
        Acc total = R::kIdentity;
        for (unsigned i = 0; i < kGroupSize; ++i)
          total = combine<R>(total, accs()[group * kGroupSize + (group + i) % kGroupSize]);
        accs()[owners()[group]] = total;
      }
    }
  }

  __device__ static void add_at(Acc* acc, Acc value) {
    if constexpr (kAdds && std::is_integral_v<Acc> && sizeof(Acc) == 8) {
      auto* const halves = reinterpret_cast<std::uint32_t*>(acc);
      const auto low = static_cast<std::uint32_t>(value);
      const bool carries = atomic_fetch_add<MemoryScope::block>(halves, low) > ~low;
      const auto high = static_cast<std::uint32_t>(to_bits(value) >> 32) + carries;
      if (high != 0) atomic_add<MemoryScope::block>(halves + 1, high);
    } else if constexpr (kSpoils) {
      const Acc before = atomic_fetch_add<MemoryScope::block>(acc, value);
      if (two_sum(before, value).error != 0) atomic_store<MemoryScope::block>(acc, Acc{NAN});
    } else {
      apply_atomically<MemoryScope::block>(typename R::Combine{}, acc, value);
    }
  }

  BlockAccumulator<typename R::Combine, Acc> cells_;
  unsigned replicas_;
  unsigned groups_ = 0;
  mutable EvictionDraws draws_;
};

}  // namespace strew::detail::gpu
