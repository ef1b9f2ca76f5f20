// The operations as the public atomics compute them. These are compiled with the user's flags, and
// run in the user's float mode, so their results must depend on neither.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/ieee.h"
#include "strew/atomics/operations.h"
#include "strew/atomics/standard.h"

namespace strew::detail {

#ifdef __CUDA_ARCH__

// nvcc's fast-math flags affect only f32 arithmetic, so only that needs inline PTX.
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

// Returns true if this thread is known to keep subnormals. On the host, a trial addition is cheaper
// than inspecting the operands, and does not have to wait for the atomic load.
STREW_INLINE bool keeps_subnormals() {
#if defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)
  return false;
#else
  std::uint32_t smallest = 1;  // NOLINT(misc-const-correctness): the assembly may change it.
  asm volatile("" : "+r"(smallest));
  return to_bits(bit_cast<float>(smallest) + bit_cast<float>(smallest)) != 0;
#endif
}

// Uses the hardware's add or multiply where no subnormal can be lost, and otherwise integer
// arithmetic.
template <class Op, class Float>
STREW_INLINE Float ieee_result([[maybe_unused]] Op op, Float a, Float b) {
  if constexpr (!std::is_same_v<Op, op::Div>) {
    if (__builtin_expect(keeps_subnormals(), 1)) return op(a, b);
  }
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
