// Finds the leaf loops for a problem's dtype and reduction.
#pragma once

#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/exact/tables.h"
#include "strew/kernels/cpu/primitives/leaf_loops.h"

namespace strew::detail::cpu {

// For the best Highway target that this CPU has. Defined in one translation unit for each T.
template <class T>
RowLoops row_loops(const Problem& problem);
template <class T>
SegmentLoops segment_loops(const Problem& problem);
template <class T>
void write_softmax(const SoftmaxArgs& args);

inline RowLoops row_loops(const Problem& problem) {
  if (problem.is<IntoEstimates>() || problem.is<IntoDigits>()) return exact_table_loops(problem);
  RowLoops loops{};
  visit_dtype(problem.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_value_type<T>) loops = row_loops<T>(problem);
  });
  if (problem.wide_out) loops.finish = loops.finish_wide;
  return loops;
}

inline SegmentLoops segment_loops(const Problem& problem) {
  SegmentLoops loops{};
  visit_dtype(problem.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_value_type<T>) loops = segment_loops<T>(problem);
  });
  return loops;
}

}  // namespace strew::detail::cpu
