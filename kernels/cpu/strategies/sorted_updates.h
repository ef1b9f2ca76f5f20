// Updates in slot order, numbered from zero: a problem's bags, or a list that Grouping made.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/primitives/leaf_loops.h"
#include "strew/kernels/cpu/primitives/tasks.h"

namespace strew::detail::cpu {

class SortedUpdates {
 public:
  // Any offsets have been checked.
  SortedUpdates(const Bags& bags, Slot slots)
      : bags_(bags), slots_(slots), all_{bags.start(0), bags.start(slots)} {}
  SortedUpdates(const Update* list, std::int64_t count, Slot slots)
      : list_(list), slots_(slots), all_{0, count} {}

  // Those that are not dropped.
  [[nodiscard]] Range all() const { return all_; }

  [[nodiscard]] bool is_listed() const { return list_ != nullptr; }
  [[nodiscard]] std::uint32_t position(std::int64_t i) const {
    return is_listed() ? list_[i].position : static_cast<std::uint32_t>(i);
  }

  // The slot of update i, which is `least` or later. It is nearly always one of the next few.
  [[nodiscard]] Slot slot_of(std::int64_t i, Slot least) const {
    if (is_listed()) return list_[i].slot;
    Slot last = slots_ - 1;
    if (bags_.start(least + std::int64_t{1}) > i) return least;
    while (least < last) {
      const Slot middle = last - (last - least) / 2;
      bags_.start(middle) <= i ? least = middle : last = middle - 1;
    }
    return least;
  }

  // Where the segment that has update i ends, or `limit` if that is sooner.
  [[nodiscard]] std::int64_t end_of(Slot slot, std::int64_t i, std::int64_t limit) const {
    if (!is_listed()) return std::min(bags_.start(slot + std::int64_t{1}), limit);
    while (i < limit && list_[i].slot == slot) ++i;
    return i;
  }

  // Whether update i exists, and goes to that slot.
  [[nodiscard]] bool goes_to(std::int64_t i, Slot slot) const {
    if (i < all_.begin || i >= all_.end) return false;
    return is_listed() ? list_[i].slot == slot
                       : bags_.start(slot) <= i && i < bags_.start(slot + std::int64_t{1});
  }

  // Calls take(range) for the slots among `slots` that have no update.
  template <class Take>
  void for_each_gap(Range slots, Take take) const {
    if (!is_listed()) {
      for (std::int64_t slot = slots.begin; bags_.has_offsets && slot < slots.end; ++slot) {
        if (bags_.start(slot) == bags_.start(slot + 1)) take(Range{slot, slot + 1});
      }
      return;
    }
    const Update* const end = list_ + all_.end;
    const Update* next = std::partition_point(
        list_, end, [&](const Update& update) { return update.slot < slots.begin; });
    for (; next != end && next->slot < slots.end; ++next) {
      if (next->slot > slots.begin) take(Range{slots.begin, next->slot});
      slots.begin = next->slot + std::int64_t{1};
    }
    if (slots.size() > 0) take(slots);
  }

 private:
  Bags bags_{};
  const Update* list_ = nullptr;
  Slot slots_;
  Range all_;
};

}  // namespace strew::detail::cpu
