// Atomic operations that are chosen at run time.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/access.h"
#include "strew/atomics/arithmetic.h"
#include "strew/kernels/common/elementwise/index.h"
#include "strew/kernels/types/fetch_op.h"

namespace strew::detail {

// No divisor may be zero, and no shift be by the type's width or more.
template <class T>
STREW_INLINE bool is_fit_operand(FetchOp op, T operand) {
  if (op == FetchOp::div || op == FetchOp::mod) return Wide<T>(operand) != 0;
  if constexpr (std::is_integral_v<T>) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): a negative shift is to come out large.
    const auto shift = static_cast<std::uint64_t>(operand);
    if (op == FetchOp::lshift || op == FetchOp::rshift) return shift < 8 * sizeof(T);
  }
  return true;
}

// The fault's size is the type's width for a shift, and zero for a divisor.
template <class T>
STREW_INLINE Fault unfit_operand(const char* name, FetchOp op, std::int64_t position, T operand) {
  const std::int64_t width = op >= FetchOp::lshift ? 8 * sizeof(T) : 0;
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8_t is a number here.
  return {Fault::bad_operand, name, position, static_cast<std::int64_t>(Wide<T>(operand)), width};
}

template <class T>
STREW_INLINE T floored(FetchOp op, T a, T b) {
  const T rest = op::Mod{}(a, b);
  const bool rounded_up = std::is_signed_v<T> && rest != 0 && (rest > 0) != (b > 0);
  return static_cast<T>(op == FetchOp::div ? op::Div{}(a, b) - rounded_up : rest + rounded_up * b);
}

// Returns the cell's old value. The operation must be defined for T.
template <class T>
STREW_INLINE T fetch_by(FetchOp op, T* cell, T operand, T expected) {
  if constexpr (std::is_integral_v<T>) {
    if (op == FetchOp::bit_and) return atomic_fetch_and(cell, operand);
    if (op == FetchOp::bit_or) return atomic_fetch_or(cell, operand);
    if (op == FetchOp::bit_xor) return atomic_fetch_xor(cell, operand);
    if (op == FetchOp::lshift) return atomic_fetch_lshift(cell, operand);
    if (op == FetchOp::rshift) return atomic_fetch_rshift(cell, operand);
    if (op == FetchOp::div || op == FetchOp::mod)
      return atomic_fetch_update(cell, [=](T held) { return floored(op, held, operand); });
  }
  if constexpr (is_float<T>) {
    if (op == FetchOp::div) return atomic_fetch_div(cell, operand);
  }
  if (op == FetchOp::add) return atomic_fetch_add(cell, operand);
  if (op == FetchOp::sub) return atomic_fetch_sub(cell, operand);
  if (op == FetchOp::mul) return atomic_fetch_mul(cell, operand);
  if (op == FetchOp::min) return atomic_fetch_min(cell, operand);
  if (op == FetchOp::max) return atomic_fetch_max(cell, operand);
  return atomic_compare_exchange(cell, expected, operand);
}

// As in NumPy, any byte but zero is true, so the bitwise instructions do not serve.
STREW_INLINE bool fetch_by(FetchOp op, bool* cell, bool operand, bool expected) {
  const auto next = [=](std::uint8_t byte) -> std::uint8_t {
    const bool held = byte != 0;
    if (op == FetchOp::bit_and || op == FetchOp::min) return held && operand;
    if (op == FetchOp::bit_or || op == FetchOp::max) return held || operand;
    if (op == FetchOp::bit_xor) return held != operand;
    return held == expected ? operand : held;
  };
  return atomic_fetch_update(reinterpret_cast<std::uint8_t*>(cell), next) != 0;
}

// Runs over the updates, each of which has a row of coordinates. A skipped update returns zero.
struct Fetch {
  FetchOp op;
  AxisIndex index;
  int axes;
  Slot sizes[kMaxRank];
  std::int64_t strides[kMaxRank];
  void* array;
  Elements operands;
  Elements expected;
  Elements before;  // If null, the kernel only looks for faults.

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    std::int64_t offset = 0;
    bool applies = true;
    for (int axis = 0; axis < axes; ++axis) {
      const std::int64_t slot =
          index.slot({0, at.row, axis}, at.row * axes + axis, sizes[axis], faults);
      applies &= slot >= 0 && slot < sizes[axis];
      offset += applies ? slot * strides[axis] : 0;
    }
    visit_dtype(operands.dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      const T operand = operands.value<T>(at);
      if (!is_fit_operand(op, operand)) {
        applies = false;
        faults.post(unfit_operand(index.op, op, at.row, operand));
      }
      if (before.data == nullptr) return;
      T* const cell = static_cast<T*>(array) + offset;
      before.get<T>(at) = applies ? fetch_by(op, cell, operand, expected.value<T>(at)) : T{};
    });
  }
};

}  // namespace strew::detail
