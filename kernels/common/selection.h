// A back end's answer to the one question that ops/ asks: how would you solve this problem?
#pragma once

#include "strew/kernels/common/problem.h"
#include "strew/kernels/types/policies.h"

namespace strew::detail {

constexpr bool is_segmented(Strategy strategy) {
  return strategy == Strategy::segmented || strategy == Strategy::grouped;
}

struct Selection {
  // The one that was requested, or if that was `automatic`, the back end's choice.
  Strategy strategy;

  // Why the strategy cannot solve the problem, in words that follow "the ... strategy". It is null
  // if it can.
  const char* refusal = nullptr;

  // Some forms of problem are shortcuts, which ops/ can do without by taking more steps. They are
  // IndexByElement, IndexByBatch, IndexByCoordinates, Bags, GridMap, Columns, Gathering, ArgReduce,
  // SoftmaxSums, RoundedSegments, IntoEstimates, an epilogue, dots and a gate. This says that the
  // back end lacks the problem's shortcut, or is quicker without it.
  bool declines_shortcut = false;

  // For IntoEstimates: each of the three parts has an array of its own.
  bool estimates_in_planes = false;

  // For a problem with an epilogue: no step prepares its inputs. The kernel that writes a slot
  // checks a Gathering's rows and applies its scales, and an exact sum needs no device flag. This
  // depends only on the sizes.
  bool is_self_contained = false;
};

// The limits that hold on every device.
inline const char* general_refusal(const Problem& problem, Strategy strategy) {
  if (is_segmented(strategy)) {
    if (problem.is<Ones>()) return "does not apply to counts";
    if (!problem.can_group()) return "takes fewer than 2^32 updates";
    if (problem.sums_into_table()) return "does not apply to partial sums";
  } else if (problem.is<InOrder>()) {
    return "does not apply to exact products";
  } else if (strategy == Strategy::partitioned && !problem.can_partition()) {
    return "does not apply to batches, one-byte samples, 2^31 slots or 2^32 updates";
  }
  return nullptr;
}

// Adds the rules that hold on every device to a back end's own answer.
inline Selection with_general_rules(const Problem& problem, Selection own) {
  if (own.refusal == nullptr) own.refusal = general_refusal(problem, own.strategy);
  // Only segments can compute a fused exact sum, so lowering has nothing to fall back on for it.
  if (problem.is<RoundedSegments>() && !problem.epilogue)
    own.declines_shortcut = !is_segmented(own.strategy) && !problem.is_fused();
  return own;
}

}  // namespace strew::detail
