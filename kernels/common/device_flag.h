// A flag in the device's memory. One kernel raises it and later ones test it, so the device can
// decide whether they have work without the host waiting for the answer.
#pragma once

#include <cstdint>

#include "strew/atomics/access.h"

namespace strew::detail {

struct DeviceFlag {
  std::int64_t* flag = nullptr;

  STREW_INLINE void raise() const {
    if (atomic_load(flag) == 0) atomic_store(flag, 1);
  }

  // A null flag is never clear, so work that depends on it always runs.
  [[nodiscard]] STREW_INLINE bool is_clear() const { return flag != nullptr && *flag == 0; }
};

}  // namespace strew::detail
