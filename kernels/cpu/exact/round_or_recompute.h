// Rounds a segment's exact sums an element at a time. Where the error bound cannot decide the
// rounding, it recomputes the sum in digits.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "strew/kernels/cpu/primitives/leaf_loops.h"
#include "strew/kernels/cpu/primitives/tasks.h"

namespace strew::detail::cpu {

// The estimates of a few adjacent columns. Each is within its slack of high - excess.
struct EstimatedColumns {
  static constexpr std::int64_t kMost = 64;

  std::int64_t first;
  std::int64_t count;
  bool has_old = false;  // The output's old values, if they take part, are among the terms.
  double high[kMost];
  double excess[kMost];
  double slack[kMost];
};

// The terms of a few adjacent columns of one segment, for summing them again.
template <class T>
class SegmentTerms {
 public:
  SegmentTerms(const Segments& segments, Slot slot, std::int64_t first, std::int64_t count)
      : values_(segments.problem.values.as<const T>().row(segments.batch, 0) + first),
        stride_(segments.problem.values.row_stride),
        gathering_(segments.problem.gathering()),
        count_(count),
        segment_(std::equal_range(segments.updates, segments.updates + segments.count,
                                  Update{slot, 0},
                                  [](Update a, Update b) { return a.slot < b.slot; })) {
    for (std::int64_t i = 0; i < count && gathering_.heads != 0; ++i)
      heads_[i] = (first + i) / gathering_.head_width;
  }

  [[nodiscard]] std::int64_t updates() const { return segment_.second - segment_.first; }

  // Calls body(i, term) for each term, where i counts columns from `first`.
  template <class Body>
  void for_each(Range updates, Body body) const {
    for (const Update* update = segment_.first + updates.begin;
         update < segment_.first + updates.end; ++update) {
      const Slot row = gathering_.row_of(update->position);
      if (row >= gathering_.source_rows) continue;
      const T* const values = values_ + row * stride_;
      if (gathering_.heads == 0) {
        for (std::int64_t i = 0; i < count_; ++i) body(i, Wide<T>(values[i]));
      } else {
        const auto* const weights =
            static_cast<const Wide<T>*>(gathering_.weights) + update->position * gathering_.heads;
        for (std::int64_t i = 0; i < count_; ++i)
          body(i, gathering_.term(Wide<T>(values[i]), weights[heads_[i]]));
      }
    }
  }

 private:
  const T* values_;
  std::int64_t stride_;
  Gathering gathering_;
  std::int64_t count_;
  std::pair<const Update*, const Update*> segment_;
  std::int64_t heads_[EstimatedColumns::kMost];
};

// For a problem of RoundedSegments.
void round_or_recompute(const Segments& segments, Slot slot, const EstimatedColumns& sums);

}  // namespace strew::detail::cpu
