// Sorts 64-bit keys, each with an id, by a most-significant-digit radix sort. Each level takes its
// digit from the range that its keys span, so bits that they share cost nothing, and after one or
// two levels a bucket is in the cache.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/unique.h"
#include "strew/kernels/cpu/primitives/tasks.h"

namespace strew::detail::cpu {

struct [[gnu::packed, gnu::aligned(4)]] KeyAndId {
  Key key;
  std::uint32_t id;
};

class KeySort {
 public:
  KeySort(Executor& executor, int threads, std::int64_t most_entries, Arena& arena);

  [[nodiscard]] KeyAndId* entries() const { return buffers_[0]; }
  // As much room again, which is the caller's to use before and after run().
  [[nodiscard]] void* spare() const { return buffers_[1]; }

  void run(std::int64_t count) const;

 private:
  // A range that is still to be sorted, and what there is to sort it with.
  struct Job {
    Range range;
    int buffer;  // The one that holds the range now. It must end up in the first.
    int threads;
    std::uint32_t* cursors;  // The top of the first thread's stack.
  };
  struct Span {
    Key least;
    Key most;
  };
  // A range after one level, with its buckets in order.
  struct Buckets {
    std::int64_t count;
    int buffer;
    std::int64_t begin;
    const std::uint32_t* ends;  // They count from `begin`.

    [[nodiscard]] std::int64_t start_of(std::int64_t i) const {
      return begin + (i == 0 ? 0 : ends[i - 1]);
    }
    Range operator[](std::int64_t i) const { return {start_of(i), start_of(i + 1)}; }
  };

  void sort_together(Job job) const;
  void sort_alone(const Job& job) const;
  void sort_each(const Buckets& buckets, Range chosen, std::int64_t most_entries,
                 std::uint32_t* cursors) const;
  [[nodiscard]] Buckets split(const Job& job) const;
  [[nodiscard]] Span span_of(const Job& job) const;
  void distribute(const Job& job, Key least, int shift, std::int64_t buckets) const;
  void insert_each(Range range, int buffer) const;

  Executor& executor_;
  int threads_;
  KeyAndId* buffers_[2] = {};
  std::int64_t stack_size_;
  std::uint32_t* stacks_;  // For each thread, the cursors of each level of the recursion.
};

}  // namespace strew::detail::cpu
