// Lists the updates in order of slot. It knows nothing of dtypes or reductions.
#pragma once

#include <cstdint>
#include <optional>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/gpu/sort/counting_sort.h"
#include "strew/kernels/gpu/sort/groups.h"
#include "strew/kernels/gpu/sort/pair_sort.h"

namespace strew::detail::gpu {

// For an index that was said to be sorted.
struct SortedHintFlags {
  std::int64_t moved;  // Never raised.
  unsigned unsorted;
};

class Ordering {
 public:
  struct Options {
    bool may_sort;  // Without it, an index that is out of order is a fault.
    bool may_repeat_slots = false;
  };

  // With `has_room`, the caller gives the memory for the result.
  Ordering(Queue& queue, const Problem& problem, Options options, bool has_room, Arena& arena);

  [[nodiscard]] bool repeats_slots() const {
    return counting_sort_ && counting_sort_->repeats_slots();
  }

  // `room` receives all the slots, and then all the positions.
  Groups run(std::uint32_t* room = nullptr);

 private:
  Queue& queue_;
  const Problem& problem_;
  std::int64_t count_;
  Slot* slots_ = nullptr;
  std::uint32_t* positions_ = nullptr;
  SortedHintFlags* hint_flags_ = nullptr;
  std::optional<CountingSort> counting_sort_;
  std::optional<PairSort> stable_sort_;
};

}  // namespace strew::detail::gpu
