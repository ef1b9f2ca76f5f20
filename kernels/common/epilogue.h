// An epilogue applies a call's options in the kernel that writes each slot. The counts then need no
// pass of their own, and a result that has a fill is written once and never read.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/kernels/common/reductions.h"
#include "strew/kernels/types/dtype.h"

namespace strew::detail {

struct Epilogue {
  DType dtype;  // Of the output: one that is_output_for() accepts.
  bool mean = false;
  bool include_self = true;
  bool fills = false;  // If not, a slot that receives nothing keeps its bits.
  std::uint64_t fill_bits = 0;

  // Whether a fold that has no epilogue gives the same result.
  [[nodiscard]] bool changes_nothing() const { return include_self && !mean; }

  template <class Out>
  [[nodiscard]] STREW_INLINE Out fill() const {
    return bit_cast<Out>(static_cast<Bits<Out>>(fill_bits));
  }
};

// An output has the type of the values or of their accumulator. Sums of fp8 are nearly always
// wanted in 16 bits, so those are compiled too.
constexpr bool is_output_for(DType values, DType out) {
  return out == values || out == accumulator_dtype(values) ||
         (size_of(values) == 1 && (out == DType::bf16 || out == DType::f16));
}

// Calls visit(Out{}) for the type of such an output, where the values are of type T.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class T, class Visit>
STREW_INLINE void visit_output(DType out, Visit visit) {
  if constexpr (!std::is_same_v<T, Wide<T>>) {
    if (out == DType::f32) return visit(float{});
  }
  if constexpr (sizeof(T) == 1) {
    if (out == DType::bf16) return visit(bf16{});
    if (out == DType::f16) return visit(f16{});
  }
  visit(T{});
}

}  // namespace strew::detail
