// How one thread takes its share of an elementwise kernel's places. The kernels that pass over
// whole tensors have typed loops, which fall back to the kernel's own body for what is unusual.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/elementwise/kernel.h"
#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/cpu/simd/element_loops.h"

namespace strew::detail::cpu {

struct Share {
  Grid grid;
  Range numbers;
  FaultRecord faults;

  [[nodiscard]] Share part(Range some) const { return {grid, some, faults}; }
};

// The body is a copy, so that the compiler knows that no store changes it.
template <class Body>
__attribute__((flatten, noinline)) void visit_places(const Body body, const Share share) {
  Place at = share.grid.place(share.numbers.begin);
  for (std::int64_t left = share.numbers.size(); left > 0; at.column = 0) {
    const std::int64_t end = std::min(share.grid.width, at.column + left);
    left -= end - at.column;
    for (; at.column < end; ++at.column) body(at, share.faults);
    if (++at.row == share.grid.rows) at = {at.batch + 1, 0, 0};
  }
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
void visit_share(const TakeRows& body, const Share& share);
void visit_share(const FindRange& body, const Share& share);

// The grid counts single columns, and there is at least one slot.
template <class Acc>
void evaluate_in_blocks(const Evaluation& kernel, Grid grid, Range numbers);

template <class Acc, int N>
void visit_share(const Evaluate<Acc, N>& body, const Share& share) {
  constexpr std::int64_t kFewPlaces = 32;
  if (share.numbers.size() < kFewPlaces || (body.has_tables && body.lookup.slots == 0))
    return visit_places(body, share);
  evaluate_in_blocks<Acc>(body, {share.grid.batches, share.grid.rows, N * share.grid.width},
                          {N * share.numbers.begin, N * share.numbers.end});
}

template <class Acc, int N>
void visit_share(const SumProducts<Acc, N>& body, const Share& share) {
  const bool summed = sum_row_products(body.products, body.batches, body.to, dtype_of<Acc>(),
                                       share.grid, share.numbers);
  if (!summed) visit_places(body, share);
}

}  // namespace strew::detail::cpu
