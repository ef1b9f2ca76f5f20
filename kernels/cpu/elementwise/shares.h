// How one thread takes its share of an elementwise kernel's places. The kernels that pass over
// whole tensors have typed loops, which fall back to the kernel's own body for what is unusual.
#pragma once

#include <cstdint>

#include "strew/kernels/common/elementwise/kernel.h"
#include "strew/kernels/cpu/primitives/runs.h"
#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/cpu/simd/element_loops.h"

namespace strew::detail::cpu {

struct Share {
  Grid grid;
  Range numbers;
  FaultRecord faults;

  [[nodiscard]] Share part(Range some) const { return {grid, some, faults}; }
};

// The body is a copy, so that the compiler knows that no store changes it. assume(body) may set
// members to the values that they already have, which makes them constants.
template <class Body, class Assume>
__attribute__((flatten, noinline)) void visit_places(Body body, const Share share, Assume assume) {
  assume(body);
  const Place step{0, share.grid.width == 1, share.grid.width != 1};
  for_each_run(share.grid, share.numbers, [&](Place at, std::int64_t count) {
    for (; count > 0; --count, at.row += step.row, at.column += step.column) body(at, share.faults);
  });
}

template <class Body>
void visit_places(const Body& body, const Share& share) {
  visit_places(body, share, [](Body& /*copy*/) {});
}

template <class Body>
void visit_share(const Body& body, const Share& share) {
  visit_places(body, share);
}

void visit_share(const ResolveIndex& body, const Share& share);
void visit_share(const ResolveCoordinates& body, const Share& share);
void visit_share(const ResolveOffsets& body, const Share& share);
void visit_share(const FillBits& body, const Share& share);
void visit_share(const Widen<double>& body, const Share& share);
void visit_share(const Widen<std::int64_t>& body, const Share& share);
void visit_share(const Finish<double>& body, const Share& share);
void visit_share(const FindPositions<double>& body, const Share& share);
void visit_share(const FinishLogSumExp& body, const Share& share);
void visit_share(const Recentre& body, const Share& share);
void visit_share(const FinishVariance& body, const Share& share);
void visit_share(const Mark& body, const Share& share);
void visit_share(const TakeRows& body, const Share& share);
void visit_share(const FindRange& body, const Share& share);

// The grid counts single columns, and there is at least one slot.
template <class Acc>
void evaluate_in_blocks(const Evaluation& kernel, Grid grid, Range numbers);

template <class Acc, int N>
void visit_share(const Evaluate<Acc, N>& body, const Share& share) {
  constexpr std::int64_t kFewPlaces = 32;
  if (share.numbers.size() < kFewPlaces || body.tallies.data != nullptr ||
      (body.has_tables && body.lookup.slots == 0))
    return visit_places(body, share);
  evaluate_in_blocks<Acc>(body, {share.grid.batches, share.grid.rows, N * share.grid.width},
                          {N * share.numbers.begin, N * share.numbers.end});
}

template <class Acc, int N>
void visit_share(const WriteProducts<Acc, N>& body, const Share& share);
template <class Acc, int N>
void visit_share(const SumProducts<Acc, N>& body, const Share& share);

}  // namespace strew::detail::cpu
