// Sums each long run of f32 terms in blocks, whose totals meet in f64. long_sums.h says why.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/cpu/row_loops.h"

namespace strew::detail::cpu {

class LongRuns {
 public:
  // A run of twice this many updates is sure to be found.
  static constexpr std::int64_t kBlockUpdates = 2 * std::int64_t{kEvictionPeriod};

  // It takes nothing for a problem that has no such runs.
  LongRuns(const Problem& problem, std::int64_t tasks, Arena& arena);

  // RunLoops::reduce_runs, for any problem.
  void reduce(const RunLoops& loops, const RunsJob& job, std::int64_t task) const;

 private:
  // Each task's scratch rows.
  std::int64_t stride_;
  float* heads_ = nullptr;
  double* totals_ = nullptr;
};

}  // namespace strew::detail::cpu
