// The sink for the fallback of exact sums: the unproven elements are summed again, in digits.
// tile_walk.h says what a sink is. Here a thread's piece is one element.
#pragma once

#include <cstdint>

#include "strew/atomics/exact_accumulator.h"
#include "strew/kernels/gpu/exact/proving_sink.h"

namespace strew::detail::gpu {

// It is also the Join of its carries.
template <class Acc>
struct FallbackSink {
  using Carry = ExactAccumulator<Acc>;

  // A block has as many threads as have room for their digits in shared memory.
  static constexpr int kThreads = sizeof(Acc) == 4 ? 128 : 64;

  EstimateJoin estimates;
  Rows<Carry> carries;
  Carry* aside;  // One for each thread of the grid. In shared memory it would halve the threads.
  Slot dropped;

  // A thread's words lie kThreads apart, so a warp has no bank conflicts whichever words it uses.
  struct SharedWords {
    __device__ std::int64_t& operator[](int word) const {
      __shared__ std::int64_t words[Carry::kWords][kThreads];
      return words[word][threadIdx.x];
    }
  };

  template <class Piece>
  class Writer {
   public:
    __device__ Writer(const FallbackSink& sink, const Piece& piece, std::int64_t batch)
        : sink_(sink), at_{batch, 0, piece.column(0)} {}

    __device__ static void prefetch(Slot /*slot*/) {}

    __device__ void begin_segment(Slot slot) {
      at_.row = slot;
      wanted_ = slot != sink_.dropped && sink_.estimates.marks.has(at_);
      for_each_word([](int word) { mine()[word] = 0; });
    }

    template <class Value>
    __device__ void add(Value value, std::uint32_t /*row*/ = 0) const {
      if (wanted_) exact::add(mine(), full_layout<Acc>(), value(0));
    }

    __device__ void set_aside() const {
      for_each_word([&](int word) { aside_of(threadIdx.x).words[word] = mine()[word]; });
    }
    __device__ void merge_aside(unsigned thread) const {
      for_each_word([&](int word) { mine()[word] += aside_of(thread).words[word]; });
    }

    __device__ void finish_segment(Slot /*slot*/) const {
      if (wanted_) round_into(sink_.estimates.goal.rounding, at_);
    }

    __device__ void share_segment(Slot /*slot*/, std::int64_t row, const Piece& /*piece*/,
                                  std::int64_t batch) const {
      for_each_word(
          [&](int word) { sink_.carries.row(batch, row)[at_.column].words[word] = mine()[word]; });
    }

   private:
    __device__ static SharedWords mine() { return {}; }
    [[nodiscard]] __device__ Carry& aside_of(unsigned thread) const {
      return sink_.aside[std::int64_t{blockIdx.x} * kThreads + thread];
    }

    template <class Body>
    __device__ void for_each_word(Body body) const {
      if (!wanted_) return;
#pragma unroll 5
      for (int word = 0; word < Carry::kWords; ++word) body(word);
    }

    const FallbackSink& sink_;
    Place at_;
    bool wanted_ = false;
  };

  // This is not inlined, because the walk would have five copies of it.
  __device__ __attribute__((noinline)) static void round_into(const Rounding& rounding, Place at) {
    rounding.from_digits(at, SharedWords(), full_layout<Acc>());
  }

  [[nodiscard]] __device__ bool wants(Place at) const { return estimates.marks.has(at); }
  __device__ static void merge(Carry& total, const Carry& other) { total.merge(other); }
  __device__ void finish(Place at, Carry total) const {
    estimates.goal.rounding.from_digits(at, total.words, full_layout<Acc>());
  }
};

}  // namespace strew::detail::gpu
