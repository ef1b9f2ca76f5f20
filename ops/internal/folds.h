// How the users' reductions relate to the four folds that the strategies know.
#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "strew/kernels/common/reductions.h"
#include "strew/kernels/types/dtype.h"
#include "strew/kernels/types/policies.h"

namespace strew::detail {

constexpr bool is_extreme(Reduce reduce) { return reduce == Reduce::min || reduce == Reduce::max; }

constexpr Fold fold_of(Reduce reduce) {
  if (is_extreme(reduce)) return reduce == Reduce::min ? Fold::min : Fold::max;
  return reduce == Reduce::mul ? Fold::mul : Fold::sum;
}

// The dtype in which a reduction into `out` accumulates: f32, f64, i32 or i64.
constexpr DType accumulator_for(DType out, Reduce reduce) {
  if (!is_integer(out)) return out == DType::f64 ? DType::f64 : DType::f32;
  // A mean is within the range of its type even where the sum is not.
  return size_of(out) == 8 || out == DType::u32 || reduce == Reduce::mean ? DType::i64 : DType::i32;
}

// A fold's identity among the values of a dtype, or as near to it as the dtype comes.
template <class Number>
Number identity_of(Fold fold, DType dtype) {
  if (fold == Fold::sum || fold == Fold::mul) return fold == Fold::sum ? -Number{0} : 1;
  Number identity = 0;
  visit_dtype(dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (std::is_integral_v<T> && std::is_integral_v<Number>) {
      // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8_t is a number here.
      identity = static_cast<Number>(fold == Fold::min ? std::numeric_limits<T>::max()
                                                       : std::numeric_limits<T>::min());
    } else if constexpr (!std::is_integral_v<T> && !std::is_integral_v<Number>) {
      identity = fold == Fold::min ? HUGE_VAL : -HUGE_VAL;
      if constexpr (is_narrow_float<T>) {
        if (is_nan(T(identity))) identity = static_cast<double>(T::saturated(identity));
      }
    }
  });
  return identity;
}

}  // namespace strew::detail
