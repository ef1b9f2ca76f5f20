// The index of a problem in which consecutive batches share one.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// A thread's N updates among those that its block takes at a time. They are a constant distance
// apart, so that their loads share one address.
template <int N>
class Round {
 public:
  static constexpr std::uint32_t kStep = kLeastWarpLanes;

  __device__ Round(std::uint32_t done, std::uint32_t updates)
      : first_(done + threadIdx.x / kStep * (N * kStep) + threadIdx.x % kStep), updates_(updates) {}

  [[nodiscard]] __device__ std::uint32_t update(int i) const { return first_ + i * kStep; }
  [[nodiscard]] __device__ bool has(int i) const { return update(i) < updates_; }

  // An update past the end gets `otherwise`.
  template <class T, class To>
  __device__ void load(const T* array, std::int64_t stride, To otherwise, To (&loaded)[N]) const {
    if (has(N - 1) && stride == 1) {
#pragma unroll
      for (int i = 0; i < N; ++i) loaded[i] = (array + first_)[i * kStep];
    } else {
#pragma unroll
      for (int i = 0; i < N; ++i) loaded[i] = has(i) ? array[update(i) * stride] : otherwise;
    }
  }

 private:
  std::uint32_t first_;
  std::uint32_t updates_;
};

struct BatchIndex {
  CheckedIndex index;
  std::uint32_t updates;
  std::uint32_t batches_each;
  std::int64_t repeats;         // As in IndexByBatch.
  const std::uint32_t* counts;  // For each group and slot, if the problem is a mean.

  // An update that goes nowhere, or lies past the end, gets `index.slots`.
  template <int N>
  __device__ void read(std::int64_t group, Round<N> round, Slot (&slots)[N]) const {
    const auto are_plain = [&](auto outside) {
      using Entry = decltype(outside);
      Entry entries[N];
      round.load(static_cast<const Entry*>(index.map.data) + group * updates, 1, outside, entries);
      bool all = true;
#pragma unroll
      for (int i = 0; i < N; ++i) {
        all &= entries[i] < index.slots;
        slots[i] = static_cast<Slot>(entries[i]);
      }
      return all;
    };
    // As unsigned numbers, negative entries are too large.
    if (index.map.is_64_bit ? are_plain(~std::uint64_t{0}) : are_plain(~std::uint32_t{0})) return;
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const std::uint32_t update = round.update(i);
      slots[i] = round.has(i) ? index.slot(index.map.at(group * updates + update),
                                           group * repeats * updates + update)
                              : index.slots;
    }
  }
};

// Takes one pass over the problem's index, if that must be counted or `narrows`.
BatchIndex prepare_index(Queue& queue, const Problem& problem, bool narrows, Arena& arena);

}  // namespace strew::detail::gpu
