// What a back end may find beside each maximum or minimum, which would else take a second pass.
#pragma once

#include <cstdint>
#include <variant>

#include "strew/kernels/common/elements.h"

namespace strew::detail {

// The lowest position that has it, or -1 if the old value is better.
struct Locating {
  Elements positions;
  bool include_self;
};

// The sum of Centring::exponential about it. Both replace what the output and `sums` held.
struct Exponentiating {
  Elements sums;
};

// A slot that receives nothing is left alone.
using Summary = std::variant<std::monostate, Locating, Exponentiating>;

}  // namespace strew::detail
