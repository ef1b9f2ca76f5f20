// Jobs that round exact sums, and that keep partial ones. jobs.h says what a job is.
#pragma once

#include <cstdint>

#include "strew/atomics/arithmetic.h"
#include "strew/atomics/exact_accumulator.h"
#include "strew/kernels/common/exactness.h"
#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/index_jobs.h"

namespace strew::detail {

// Over the output. It marks each element, as in doubt or not.
struct RoundEstimates {
  Rounding rounding;
  Elements highs;
  std::int64_t part_stride;  // From each high part to its low one, and from that to its slack.
  const double* has_three_parts;
  Elements marks;
  Doubt doubt;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const double* const parts = &highs.get<double>(at);
    Estimate sum{parts[0], parts[part_stride], parts[2 * part_stride]};
    if (sum.slack != 0 && *has_three_parts != 0) {
      const double third = sum.slack;
      sum.slack = 0;
      sum.add(third);
    }
    const bool doubtful = !rounding.from_estimate(at, sum);
    marks.get<bool>(at) = doubtful;
    if (doubtful) doubt.raise();
  }
};

// Over a part of the output that begins at `origin`, whose digits are in scratch memory.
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
    // An element in doubt has an ordinary term, whether or not the fallback has counted them.
    if (marks.data != nullptr) sum.words[exact::ordinary] = 1;
    rounding.from_digits(target, sum.words, full_layout<Acc>());
  }
};

// Over the updates: numbers the slots from `first`, so that those outside a range are dropped.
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

// Over one place.
struct CountDoubt {
  std::int64_t* counter;

  STREW_INLINE void operator()(Place /*at*/, const FaultRecord& /*faults*/) const {
    atomic_inc(counter);
  }
};

// A partial sum is an exact accumulator, and then a stamp: each call adds a large prime to it,
// which names the format's version and the terms' dtype. So it stays a multiple of that through any
// merge.
struct PartialSums {
  const char* op;
  Elements words;  // Of the first word of each element.
  exact::Layout layout;
  std::int64_t prime;

  [[nodiscard]] STREW_INLINE std::int64_t* at(Place place) const {
    return &words.get<std::int64_t>(place);
  }

  [[nodiscard]] STREW_INLINE bool is_sound(Place place) const {
    const std::int64_t* const sum = at(place);
    const std::int64_t stamp = sum[layout.words()];
    std::int64_t terms = 0;
    for (int i = 0; i < exact::kCounters; ++i) {
      if (sum[i] < 0 || sum[i] > exact::kMaxTerms) return false;
      terms += sum[i];
    }
    for (int i = exact::kCounters; i < layout.words(); ++i) {
      const std::int64_t most = sum[exact::ordinary] * exact::kDigitMask;
      if (sum[i] > most || sum[i] < -most) return false;
    }
    return terms <= exact::kMaxTerms && stamp % prime == 0 && (stamp != 0 || terms == 0);
  }
};

// These four are over the elements of partial sums, as rows.

struct CheckPartials {
  PartialSums sums;
  const char* name;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    if (!sums.is_sound(at)) faults.post({Fault::bad_partial, sums.op, at.row, 0, 0, name});
  }
};

struct StampPartials {
  PartialSums sums;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    std::int64_t& stamp = sums.at(at)[sums.layout.words()];
    stamp = op::Add{}(stamp, sums.prime);
  }
};

// Its columns are words.
struct MergePartials {
  Elements to;
  Elements from;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    to.get<std::int64_t>(at) = op::Add{}(to.get<std::int64_t>(at), from.get<std::int64_t>(at));
  }
};

template <class Acc>
struct RoundPartials {
  PartialSums sums;
  Rounding rounding;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    if (!sums.is_sound(at)) return;
    std::int64_t words[full_layout<Acc>().words()];
    for (int i = 0; i < sums.layout.words(); ++i) words[i] = sums.at(at)[i];
    rounding.from_digits(at, words, sums.layout);
  }
};

}  // namespace strew::detail
