// Compiled once for each value type, which the build names in STREW_VALUE_TYPE.
#include "strew/kernels/cpu/simd/row_loops.h"

#include "strew/kernels/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/simd/row_loops.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

#include "strew/kernels/cpu/simd/proved_sums-inl.h"
#include "strew/kernels/cpu/simd/scatter-inl.h"
#include "strew/kernels/cpu/simd/segments-inl.h"
#include "strew/kernels/cpu/simd/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace strew::detail::cpu::HWY_NAMESPACE {
namespace {

using T = STREW_VALUE_TYPE;

// The reduction of IntoDoubles.
struct FloatsIntoDoubles : Sum<double> {
  using Value = float;
};

// These are templates, so that each type leaves out the others' code.
template <class Value = T>
RowLoops row_loops_of_problem(const Problem& problem) {
  if constexpr (std::is_same_v<Value, float>) {
    using L = Scatter<FloatsIntoDoubles>;
    if (problem.is<IntoDoubles>())
      return {L::clear, L::merge, L::finish_wide, L::finish_wide, L::scatter};
  }
  return visit_reduction<Value>(problem.fold, [](auto reduction) {
    using L = Scatter<decltype(reduction)>;
    return RowLoops{L::clear, L::merge, L::finish_row, L::finish_wide, L::scatter};
  });
}

RowLoops row_loops_for(const Problem& problem) { return row_loops_of_problem(problem); }

template <class Value = T>
SegmentLoops segment_loops_of_problem(const Problem& problem) {
  if constexpr (is_float<Value>) {
    // Products, and the old values of a wider output, have the precision of the accumulator.
    if (problem.is<RoundedSegments>()) {
      return problem.is_fused() || problem.wide_out
                 ? segment_loops_of<ProvedSums<Value, Wide<Value>>>()
                 : segment_loops_of<ProvedSums<Value, Value>>();
    }
  }
  return visit_reduction<Value>(problem.fold, [](auto reduction) {
    return segment_loops_of<FoldedSums<decltype(reduction)>>();
  });
}

SegmentLoops segment_loops_for(const Problem& problem) { return segment_loops_of_problem(problem); }

template <class Value = T>
void write_softmax_of_floats(const SoftmaxArgs& args) {
  if constexpr (is_float<Value>) SoftmaxWriter<Value>::write(args);
}

void write_softmax_for(const SoftmaxArgs& args) { write_softmax_of_floats(args); }

}  // namespace
}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::detail::cpu {

HWY_EXPORT(row_loops_for);
HWY_EXPORT(segment_loops_for);
HWY_EXPORT(write_softmax_for);

template <class T>
RowLoops row_loops(const Problem& problem) {
  return HWY_DYNAMIC_DISPATCH(row_loops_for)(problem);
}
template RowLoops row_loops<STREW_VALUE_TYPE>(const Problem&);

template <class T>
SegmentLoops segment_loops(const Problem& problem) {
  return HWY_DYNAMIC_DISPATCH(segment_loops_for)(problem);
}
template SegmentLoops segment_loops<STREW_VALUE_TYPE>(const Problem&);

template <class T>
void write_softmax(const SoftmaxArgs& args) {
  HWY_DYNAMIC_DISPATCH(write_softmax_for)(args);
}
template void write_softmax<STREW_VALUE_TYPE>(const SoftmaxArgs&);

}  // namespace strew::detail::cpu
#endif
