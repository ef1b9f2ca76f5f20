// A reduction: an accumulator type, its identity, how two accumulators combine, and how one is
// folded into the output.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/operations.h"
#include "strew/kernels/types/dtype.h"

namespace strew::detail {

template <class T, class Op>
struct Reduction {
  using Value = T;
  using Acc = Wide<T>;
  using Combine = Op;
  static constexpr Acc kIdentity = Op::template kIdentity<Acc>;
};

template <class T>
using Sum = Reduction<T, op::Add>;
template <class T>
using Product = Reduction<T, op::Mul>;
template <class T>
using Min = Reduction<T, op::Min>;
template <class T>
using Max = Reduction<T, op::Max>;

// The reductions that the strategies know. ops/ builds the rest from them.
enum class Fold : std::uint8_t { sum, mul, min, max };

// Calls visit(R{}) for the reduction over T that `fold` names. Products are rare, so narrow floats
// are widened for them first, and have no kernels of their own.
template <class T, class Visit>
decltype(auto) visit_reduction(Fold fold, Visit visit) {
  if (fold == Fold::min) return visit(Min<T>{});
  if (fold == Fold::max) return visit(Max<T>{});
  if constexpr (!is_narrow_float<T>) {
    if (fold == Fold::mul) return visit(Product<T>{});
  }
  return visit(Sum<T>{});
}

// Whether partial results can go to the output itself. For a narrow float, each would be rounded.
template <class R>
inline constexpr bool accumulates_in_place = std::is_same_v<typename R::Value, typename R::Acc>;

constexpr std::size_t accumulator_size(DType dtype) {
  std::size_t size = 0;
  visit_dtype(dtype, [&](auto entry) { size = sizeof(Wide<TypeOf<decltype(entry)>>); });
  return size;
}

// The dtype in which the strategies accumulate values of this one.
constexpr DType accumulator_dtype(DType dtype) {
  return accumulator_size(dtype) == size_of(dtype) ? dtype : DType::f32;
}

template <class R>
STREW_INLINE typename R::Acc combine(typename R::Acc a, typename R::Acc b) {
  return combine_partials(typename R::Combine{}, a, b);
}

// A slot whose accumulator is still the identity is left alone, and keeps even a NaN's payload.
template <class R>
STREW_INLINE bool is_identity(typename R::Acc acc) {
  return same_bits(acc, R::kIdentity);
}

// The one rounding of a slot.
template <class R>
STREW_INLINE typename R::Value finish(typename R::Value old, typename R::Acc acc) {
  return typename R::Value(combine<R>(typename R::Acc(old), acc));
}

}  // namespace strew::detail
