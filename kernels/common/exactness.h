// The ways in which a problem can ask for more exactness than its own accumulators give.
#pragma once

#include <cstdint>
#include <variant>

#include "strew/atomics/access.h"
#include "strew/atomics/exact_digits.h"
#include "strew/kernels/common/rounding.h"

namespace strew::detail {

// A verdict in the device's memory: that the cheap path has left some result in doubt.
struct Doubt {
  std::int64_t* flag = nullptr;

  STREW_INLINE void raise() const {
    if (atomic_load(flag) == 0) atomic_store(flag, 1);
  }

  // For work that is needed only in case of doubt. With no flag, it is always needed.
  [[nodiscard]] STREW_INLINE bool is_dismissed() const { return flag != nullptr && *flag == 0; }
};

// For segmented and grouped: any fold, with each run combined in an order that the sizes fix.
struct InOrder {};

// For segmented and grouped: each run is summed, proved and rounded, and redone if it is in doubt.
struct RoundedRuns {
  Rounding rounding;
  Doubt doubt;
};

// For the other strategies, and f32 values: each element of the output is an f64.
struct IntoDoubles {};

// For the other strategies, and f32 or f64 values: each element of the output is an Estimate. One
// more f64 follows them, which starts at -0. A back end sets it to 1 if what it has put in place of
// each slack is a third part of the sum, and nothing is left over.
struct IntoEstimates {};

// The same, but each element is an exact accumulator for a dtype that the values were widened from.
struct IntoDigits {
  DType terms;
  bool has_stamp;  // One more word follows, as in partial sums.

  [[nodiscard]] constexpr exact::Layout layout() const {
    return exact::layout_for(format_of(terms));
  }
  [[nodiscard]] constexpr int words() const { return layout().words() + (has_stamp ? 1 : 0); }
};

using Exactness =
    std::variant<std::monostate, InOrder, RoundedRuns, IntoDoubles, IntoEstimates, IntoDigits>;

}  // namespace strew::detail
