// Sums each long segment of f32 terms in blocks, and adds the blocks' totals in f64.
// kernels/common/long_sums.h says why.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/cpu/simd/row_loops.h"

namespace strew::detail::cpu {

class LongSegments {
 public:
  // A segment of twice this many updates is sure to be found.
  static constexpr std::int64_t kBlockUpdates = 2 * std::int64_t{kEvictionPeriod};

  // It takes no scratch memory for a problem that cannot have such segments.
  LongSegments(const Problem& problem, std::int64_t tasks, Arena& arena);

  // SegmentLoops::reduce_segments, for any problem.
  void reduce(const SegmentLoops& loops, const SegmentsArgs& args, std::int64_t task) const;

 private:
  // Each task's scratch rows.
  std::int64_t stride_;
  float* heads_ = nullptr;
  double* totals_ = nullptr;
};

}  // namespace strew::detail::cpu
