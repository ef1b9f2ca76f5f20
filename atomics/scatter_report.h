// What went wrong in a transform_scatter or a round_sums.
#pragma once

#include <cstdint>
#include <string>

#include "strew/atomics/annotations.h"

namespace strew {

// It lives in the memory of the device that runs the call, so a GPU call never waits for the host.
// Each call overwrites it. It names the lowest offender, which does not depend on the order of the
// updates.
struct ScatterReport {
  static constexpr std::int64_t kNone = INT64_MAX;

  [[nodiscard]] STREW_INLINE bool ok() const {
    return item_with_bad_slot == kNone && overflowed_slot == kNone;
  }

  // Returns an empty string if the report is ok.
  [[nodiscard]] std::string message() const {
    if (item_with_bad_slot != kNone) {
      return "item " + std::to_string(item_with_bad_slot) +
             " emitted a slot outside the output, and that update was dropped; emit only slots "
             "from 0 to the number of slots less one";
    }
    if (overflowed_slot != kNone) {
      return "slot " + std::to_string(overflowed_slot) +
             " had a term over the bound, or over 2^56 terms, and is now NaN; give a finite bound "
             "that no term exceeds in magnitude, or a function that emits the same values each "
             "time it is called";
    }
    return "";
  }

  std::int64_t item_with_bad_slot = kNone;
  std::int64_t overflowed_slot = kNone;

  // A ReproducibleSum keeps the bound that it finds here, in the type of its terms.
  float float_bound = 0;
  double double_bound = 0;
};

}  // namespace strew
