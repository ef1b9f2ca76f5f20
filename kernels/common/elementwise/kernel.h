// An elementwise kernel is the work of an op that is not a reduction. Its body is called as
// body(place, faults) for each place in a Grid, in any order. It is written once, and every back
// end launches it.
#pragma once

#include <cstdint>
#include <type_traits>
#include <variant>

#include "strew/kernels/common/elementwise/exact_sums.h"
#include "strew/kernels/common/elementwise/factors.h"
#include "strew/kernels/common/elementwise/fetch.h"
#include "strew/kernels/common/elementwise/formulas.h"
#include "strew/kernels/common/elementwise/gather.h"
#include "strew/kernels/common/elementwise/histogram.h"
#include "strew/kernels/common/elementwise/index.h"
#include "strew/kernels/common/elementwise/messages.h"
#include "strew/kernels/common/elementwise/partial_sums.h"
#include "strew/kernels/common/elementwise/statistics.h"
#include "strew/kernels/common/elementwise/values.h"

namespace strew::detail {

struct ElementwiseKernel {
  Grid grid;
  std::variant<
      ResolveIndex, ResolveCoordinates, ResolveOffsets, ResolveFanIn, CheckPlan,
      // Values.
      FillBits, Mark, TakeRows, TakeHighBits, Widen<double>, Widen<std::int64_t>,
      FindPositions<double>, FindPositions<std::int64_t>, Finish<double>, Finish<std::int64_t>,
      Assign<double>, Assign<std::int64_t>, Fetch,
      // Exact sums.
      RoundEstimates, RoundDigits<float>, RoundDigits<double>, ShiftSlots, CountFallback,
      CheckPartials, StampPartials, MergePartials, RoundPartials<float>, RoundPartials<double>,
      // Statistics.
      Normalize<float, 4>, Normalize<float, 1>, Normalize<double, 1>, FinishLogSumExp, Recentre,
      FinishVariance,
      // Gradients.
      Evaluate<float, 4>, Evaluate<float, 1>, Evaluate<double, 1>, WriteLogarithms, FactorGradients,
      // Messages.
      WriteProducts<float, 4>, WriteProducts<float, 1>, WriteProducts<double, 1>,
      SumProducts<float, 4>, SumProducts<float, 1>, SumProducts<double, 1>, ScaleWeights,
      DropSourceless, WriteMessages,
      // Histograms.
      CheckEdges, BinSamples, FindRange, SumBatches, SpreadEdges, ListEdges, Density, CheckNarrow>
      body;
  DeviceFlag only_if = {};
};

// Calls visit(Acc{}, integral_constant N) to pick among the kernels above that take an Acc and an
// N.
template <class Visit>
void visit_packs(DType accumulator, bool holds_packs_of_4, Visit visit) {
  if (accumulator == DType::f64) {
    visit(0.0, std::integral_constant<int, 1>());
  } else if (holds_packs_of_4) {
    visit(0.0F, std::integral_constant<int, 4>());
  } else {
    visit(0.0F, std::integral_constant<int, 1>());
  }
}

}  // namespace strew::detail
