// Sorts the updates by slot in two passes: each tile by bucket, and then each bucket by counting.
// It moves a third of the bytes that a radix sort does, and is skipped if a device flag is clear.
// It is not stable: the updates of one slot come in no fixed order.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/sort/buckets.h"

namespace strew::detail::gpu {

class CountingSort {
 public:
  // Whether a bucket's counts fit in shared memory, and are not too many for its updates.
  static bool suits(const Properties& device, const Problem& problem);

  // Where the slots are few and `may_repeat_slots`, the first pass is enough: groups.h says how.
  CountingSort(const Properties& device, const Problem& problem, bool may_repeat_slots,
               Arena& arena);

  [[nodiscard]] bool repeats_slots() const { return stays_within_tiles_; }

  // Call this first. It returns a device flag, and run() does nothing unless that is raised.
  DeviceFlag prepare(Queue& queue) const;

  // Writes `count` slots and positions, into arrays of Buckets::places() elements. Dropped updates
  // get position 0.
  void run(Queue& queue, const CheckedIndex& index, Slot* slots, std::uint32_t* positions,
           std::int64_t count) const;

  // What the kernels need to know.
  struct Layout {
    Buckets buckets;
    std::uint32_t* keys;
    std::uint32_t* tallies;  // For each bucket of several parts, its counts and then its cursors.
    int spread_bits;         // A slot has 2 to this power counters.
    unsigned capacity;       // How many updates a block stages.

    [[nodiscard]] STREW_INLINE unsigned counters() const {
      return 1U << (buckets.shift + spread_bits);
    }
  };

 private:
  bool stays_within_tiles_;
  Layout layout_{};
  std::int64_t zeroed_words_;
};

}  // namespace strew::detail::gpu
