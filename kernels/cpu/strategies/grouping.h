// Orders the updates by slot, with a radix sort in which each thread owns an equal share of them.
// It knows nothing of dtypes or reductions.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/fault.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/primitives/machine.h"
#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/cpu/simd/row_loops.h"

namespace strew::detail::cpu {

class Grouping {
 public:
  Grouping(const Machine& machine, const Problem& problem, bool may_sort, Arena& arena);

  // A problem that is already grouped needs nothing, and an index that is in order is only listed.
  // Any other index is sorted stably if `may_sort`, and is otherwise a fault.
  Fault run();

  // After run(), all() has every update, and updates() has those that are not dropped.
  [[nodiscard]] const Update* all() const { return ordered_; }
  [[nodiscard]] const Update* updates() const { return ordered_ + placed_.begin; }
  [[nodiscard]] std::int64_t count() const { return placed_.size(); }

 private:
  Fault order();
  template <class Body>
  void in_shares(Body body) const;
  [[nodiscard]] std::int64_t first_descent() const;
  template <class Source>
  void sort_digit(Source source, int shift);
  [[nodiscard]] std::int64_t buckets() const { return std::int64_t{1} << digit_bits_; }

  const Machine& machine_;
  const Problem& problem_;
  bool may_sort_;
  int threads_;
  int digit_bits_;
  const Update* ordered_ = nullptr;
  Update* updates_ = nullptr;
  Update* spare_ = nullptr;
  std::uint32_t* cursors_ = nullptr;  // For each thread, for each bucket.
  Range placed_{};
};

}  // namespace strew::detail::cpu
