// What a back end may find beside each maximum or minimum, which would else take a second pass.
#pragma once

#include <cstdint>
#include <variant>

#include "strew/kernels/common/elements.h"

namespace strew::detail {

// The lowest position that has it, or -1 if the old value is better or the slot receives nothing.
struct Locating {
  Elements positions;
  bool include_self;
};

// The sum of Centring::exponential about it. Both replace what the output and `sums` held,
// in the slots that receive something.
struct Exponentiating {
  Elements sums;
};

using Summary = std::variant<std::monostate, Locating, Exponentiating>;

}  // namespace strew::detail
