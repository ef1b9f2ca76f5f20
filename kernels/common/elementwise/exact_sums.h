// Elementwise kernels that round exact sums, and that support their fallback.
#pragma once

#include <cstdint>

#include "strew/atomics/arithmetic.h"
#include "strew/atomics/exact_accumulator.h"
#include "strew/kernels/common/elementwise/index.h"
#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/modes.h"

namespace strew::detail {

// Runs over the output. It rounds each element, or marks it as unproven if the error bound cannot
// decide the rounding.
struct RoundEstimates {
  Rounding rounding;
  Elements highs;
  std::int64_t part_stride;  // From each high part to its low one, and from that to its slack.
  const double* has_three_parts;
  Elements marks;
  DeviceFlag needs_fallback;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const double* const parts = &highs.get<double>(at);
    Estimate sum{parts[0], parts[part_stride], parts[2 * part_stride]};
    if (sum.slack != 0 && *has_three_parts != 0) {
      const double third = sum.slack;
      sum.slack = 0;
      sum.add(third);
    }
    const bool unproven = !rounding.from_estimate(at, sum);
    marks.get<bool>(at) = unproven;
    if (unproven) needs_fallback.raise();
  }
};

// Runs over a part of the output that begins at `origin`, and rounds its digits from scratch
// memory.
template <class Acc>
struct RoundDigits {
  Rounding rounding;
  Elements digits;
  Elements marks;  // Optional.
  Place origin;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const Place target{origin.batch + at.batch, origin.row + at.row, origin.column + at.column};
    if (marks.data != nullptr && !marks.get<bool>(target)) return;
    ExactAccumulator<Acc> sum = digits.get<ExactAccumulator<Acc>>(at);
    // An unproven element has an ordinary term, whether or not the fallback has counted it.
    if (marks.data != nullptr) sum.words[exact::ordinary] = 1;
    rounding.from_digits(target, sum.words, full_layout<Acc>());
  }
};

// Runs over the updates. It renumbers the slots from `first`, and drops those outside the range.
struct ShiftSlots {
  const char* op;
  IndexMap map;
  Slot slots;
  std::int64_t first;
  ResolvedIndex shifted;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    const Slot slot = CheckedIndex{map, slots, op, faults}.slot(map.at(at.row), at.row);
    const bool inside = slot >= first && slot - first < shifted.slots;
    shifted.set(at.row, inside ? slot - first : -1);
  }
};

// Runs once, and counts one use of the fallback.
struct CountFallback {
  std::int64_t* counter;

  STREW_INLINE void operator()(Place /*at*/, const FaultRecord& /*faults*/) const {
    atomic_inc(counter);
  }
};

}  // namespace strew::detail
