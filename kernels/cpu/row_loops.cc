// Compiled once for each value type, which the build names in STREW_VALUE_TYPE.
#include "strew/kernels/cpu/row_loops.h"

#include "strew/kernels/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/row_loops.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "strew/kernels/cpu/proved_sums-inl.h"
#include "strew/kernels/cpu/runs-inl.h"
#include "strew/kernels/cpu/scatter-inl.h"
#include "strew/kernels/cpu/softmax-inl.h"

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
RunLoops run_loops_of_problem(const Problem& problem) {
  if constexpr (is_float<Value>) {
    // Products, and the old values of a wider output, have the precision of the accumulator.
    if (problem.is<RoundedRuns>()) {
      return problem.is_fused() || problem.wide_out ? run_loops_of<ProvedSums<Value, Wide<Value>>>()
                                                    : run_loops_of<ProvedSums<Value, Value>>();
    }
  }
  return visit_reduction<Value>(
      problem.fold, [](auto reduction) { return run_loops_of<FoldedSums<decltype(reduction)>>(); });
}

RunLoops run_loops_for(const Problem& problem) { return run_loops_of_problem(problem); }

template <class Value = T>
void write_softmax_of_floats(const SoftmaxJob& job) {
  if constexpr (is_float<Value>) SoftmaxWriter<Value>::write(job);
}

void write_softmax_for(const SoftmaxJob& job) { write_softmax_of_floats(job); }

}  // namespace
}  // namespace strew::detail::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace strew::detail::cpu {

HWY_EXPORT(row_loops_for);
HWY_EXPORT(run_loops_for);
HWY_EXPORT(write_softmax_for);

template <class T>
RowLoops row_loops(const Problem& problem) {
  return HWY_DYNAMIC_DISPATCH(row_loops_for)(problem);
}
template RowLoops row_loops<STREW_VALUE_TYPE>(const Problem&);

template <class T>
RunLoops run_loops(const Problem& problem) {
  return HWY_DYNAMIC_DISPATCH(run_loops_for)(problem);
}
template RunLoops run_loops<STREW_VALUE_TYPE>(const Problem&);

template <class T>
void write_softmax(const SoftmaxJob& job) {
  HWY_DYNAMIC_DISPATCH(write_softmax_for)(job);
}
template void write_softmax<STREW_VALUE_TYPE>(const SoftmaxJob&);

}  // namespace strew::detail::cpu
#endif
