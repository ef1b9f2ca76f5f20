// Orders the updates by slot. It knows nothing of dtypes or reductions.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/pack.h"
#include "strew/kernels/gpu/queue.h"

namespace strew::detail::gpu {

// Updates with equal slots adjacent. Dropped ones may come first as well as last, and
// have position 0, so that loading their values is safe and stays in cache.
struct Groups {
  // Dropped updates pad the count to a multiple of this, so that they can be read as vectors.
  static constexpr int kStep = 4;

  using Words = Pack<std::uint32_t, kStep>;

  struct Step {
    Words slots;
    Words rows;
  };

  const Slot* slots;
  const std::uint32_t* rows;  // Of the values. Unless they are gathered, these are the positions.
  std::int64_t count;
  Slot dropped;
  const unsigned* unusable;  // A verdict: if present and set, the rest is void.

  // For a gathering. With one head, its weights are in this order. With more, they are as given.
  const void* weights = nullptr;
  const std::uint32_t* positions = nullptr;

  [[nodiscard]] __device__ Step step_at(std::uint32_t first) const {
    return {*reinterpret_cast<const Words*>(slots + first),
            *reinterpret_cast<const Words*>(rows + first)};
  }
};

class Grouping {
 public:
  // A problem that is already grouped needs nothing. Without leave to sort, an index that is out of
  // order is a fault.
  Grouping(Queue& queue, const Problem& problem, bool may_sort, Arena& arena);

  [[nodiscard]] std::int64_t count() const { return count_; }

  Groups run();

  // The same, into the memory of Backend::group: all the slots, then all the positions.
  void run_into(void* groups);

 private:
  Groups order();
  void sort(void* scratch);
  [[nodiscard]] bool are_words(const Gathering& gathering) const;
  void line_up(const Gathering& gathering, Groups& groups);

  Queue& queue_;
  const Problem& problem_;
  std::int64_t count_;
  Slot* slots_[2] = {};
  std::uint32_t* positions_[2] = {};
  std::uint32_t* rows_ = nullptr;
  void* weights_ = nullptr;
  Pack<std::uint32_t, 2>* pairs_ = nullptr;
  unsigned* unsorted_ = nullptr;
  void* sort_scratch_ = nullptr;
  std::size_t sort_bytes_ = 0;
};

}  // namespace strew::detail::gpu
