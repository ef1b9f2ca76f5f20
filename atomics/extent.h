#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/standard.h"

namespace strew::detail {

// Converts from any integer type, so that a braced list of sizes needs no casts.
struct Extent {
  template <class Integer,
            std::enable_if_t<std::is_integral_v<Integer> || std::is_enum_v<Integer>, int> = 0>
  STREW_INLINE Extent(Integer extent) : value(static_cast<std::int64_t>(extent)) {}
  std::int64_t value;
};

}  // namespace strew::detail
