// Elementwise kernels that check, merge and round the partial sums that users keep.
#pragma once

#include <cstdint>

#include "strew/atomics/exact_accumulator.h"
#include "strew/kernels/common/exact/rounding.h"
#include "strew/kernels/common/fault_record.h"

namespace strew::detail {

// A partial sum is an exact accumulator followed by a stamp. Each call adds a large prime to the
// stamp, and the prime identifies the format's version and the terms' dtype. Merging adds stamps,
// so a valid stamp is always a multiple of that prime.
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

// The next four kernels run over partial sums, with a row for each element.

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

// Each column is one word of the partial sum.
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
