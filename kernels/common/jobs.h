// A job is the work of an op that is not a reduction: a function of each place in a Grid, called as
// job(place, faults) in any order. It is written once, and every back end launches it.
#pragma once

#include <cstdint>
#include <variant>

#include "strew/kernels/common/exact_jobs.h"
#include "strew/kernels/common/histogram_jobs.h"
#include "strew/kernels/common/index_jobs.h"
#include "strew/kernels/common/statistic_jobs.h"
#include "strew/kernels/common/value_jobs.h"

namespace strew::detail {

struct Job {
  Grid grid;
  std::variant<ResolveIndex, ResolveCoordinates, ResolveOffsets, CheckPlan,
               // Values.
               FillBits, Mark, TakeRows, Widen<double>, Widen<std::int64_t>, LocateWinners<double>,
               LocateWinners<std::int64_t>, Finish<double>, Finish<std::int64_t>, Assign<double>,
               Assign<std::int64_t>,
               // Exact sums.
               RoundEstimates, RoundDigits<float>, RoundDigits<double>, ShiftSlots, CountDoubt,
               CheckPartials, StampPartials, MergePartials, RoundPartials<float>,
               RoundPartials<double>,
               // Statistics.
               Normalize<float, 4>, Normalize<float, 1>, Normalize<double, 1>, FinishLogSumExp,
               Recentre, FinishVariance,
               // Histograms.
               CheckEdges, BinSamples, Summarize<op::Min>, Summarize<op::Max>, Summarize<op::Add>,
               SpreadEdges, ListEdges, Density>
      body;
  Doubt only_if = {};
};

}  // namespace strew::detail
