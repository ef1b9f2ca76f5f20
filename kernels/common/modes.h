// What a problem computes for each element of its output.
#pragma once

#include <variant>

#include "strew/atomics/exact_digits.h"
#include "strew/kernels/common/device_flag.h"
#include "strew/kernels/common/exact/rounding.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail {

// The fold of its updates, taken in any order.
struct PlainFold {};

// The fold, in an order that depends only on the sizes. It needs segments.
struct InOrder {};

// The minimum or maximum, and the lowest position that has it. That is -1 if the old value is
// better or the slot receives nothing.
struct ArgReduce {
  Elements positions;
  bool include_self;
};

// The maximum, and the sum of exp(value - maximum), in one pass: the online softmax. They replace
// what the output and `sums` held, in the slots that receive something. It needs segments.
struct SoftmaxSums {
  Elements sums;
};

// The correctly rounded sum. Each segment is summed in f64 with a bound on its error. Where the
// bound cannot decide the rounding, the flag is raised and the segment is summed again exactly.
struct RoundedSegments {
  Rounding rounding;
  DeviceFlag needs_fallback;
};

// The last three modes sum into a table whose cells are wider than the values. They are for the
// strategies that have no segments.

// Each cell is an f64, and the values are f32.
struct IntoDoubles {};

// Each cell is an Estimate, and the values are f32 or f64. One more f64 follows the cells, and
// starts at -0. A back end sets it to 1 if each cell's `slack` holds a third part of the sum, in
// which case the three parts are exact.
struct IntoEstimates {};

// Each cell is a superaccumulator: a fixed-point number wide enough to hold any sum exactly.
struct IntoDigits {
  DType terms;     // What the values were before they were widened to f32 or f64.
  bool has_stamp;  // One more word follows, as in partial sums.

  [[nodiscard]] constexpr exact::Layout layout() const {
    return exact::layout_for(format_of(terms));
  }
  [[nodiscard]] constexpr int words() const { return layout().words() + (has_stamp ? 1 : 0); }
};

using Mode = std::variant<PlainFold, InOrder, ArgReduce, SoftmaxSums, RoundedSegments, IntoDoubles,
                          IntoEstimates, IntoDigits>;

}  // namespace strew::detail
