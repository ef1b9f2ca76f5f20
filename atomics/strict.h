// The operations as the public atomics compute them. These are compiled with the user's flags, and
// run in the user's float mode, so their results must depend on neither.
#pragma once

#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/ieee.h"
#include "strew/atomics/operations.h"

namespace strew::detail {

#ifdef __CUDA_ARCH__

// nvcc's flags change the f32 instructions that it picks, and no others.
template <class Op, class Float>
STREW_INLINE Float ieee_result(Op op, Float a, Float b) {
  if constexpr (std::is_same_v<Float, double>) {
    a = op(a, b);
  } else if constexpr (std::is_same_v<Op, op::Add>) {
    asm("add.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  } else if constexpr (std::is_same_v<Op, op::Mul>) {
    asm("mul.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  } else {
    asm("div.rn.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  }
  return a;
}

#else

// The hardware adds and multiplies wherever no subnormal can matter.
template <class Op, class Float>
STREW_INLINE Float ieee_result([[maybe_unused]] Op op, Float a, Float b) {
  const strew_detail_format format = layout_of(&a);
  const Bits<Float> x = to_bits(a);
  const Bits<Float> y = to_bits(b);
  if constexpr (std::is_same_v<Op, op::Add>) {
    const Float sum = op(a, b);
    if (strew_detail_sum_is_right(x, y, to_bits(sum), format)) return sum;
    return bit_cast<Float>(static_cast<Bits<Float> >(strew_detail_sum(x, y, format)));
  } else if constexpr (std::is_same_v<Op, op::Mul>) {
    if (__builtin_expect(strew_detail_product_is_normal(x, y, format), 1)) return op(a, b);
    return bit_cast<Float>(static_cast<Bits<Float> >(strew_detail_product(x, y, format)));
  } else {
    return bit_cast<Float>(static_cast<Bits<Float> >(strew_detail_quotient(x, y, format)));
  }
}

#endif

template <class Op>
struct Strict {
  template <class T>
  STREW_INLINE T operator()(T a, T b) const {
    if constexpr (!is_float<T> || !std::is_base_of_v<op::OnNumbers, Op>) {
      return Op{}(a, b);
    } else if constexpr (std::is_same_v<Op, op::Sub>) {
      return T(ieee_result(op::Add{}, Wide<T>(a), negated(Wide<T>(b))));
    } else {
      return T(ieee_result(Op{}, Wide<T>(a), Wide<T>(b)));
    }
  }
};

}  // namespace strew::detail
