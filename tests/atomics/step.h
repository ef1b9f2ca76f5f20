// One thread's call of one operation, as plain data that any device can take.
#pragma once

#include "strew/atomics/standard.h"

namespace strew::test {

enum class Op : std::uint8_t {
  add,
  sub,
  mul,
  div,
  mod,
  bit_and,
  bit_or,
  bit_xor,
  lshift,
  rshift,
  min,
  max,
  fmin,
  fmax,
  inc,
  dec,
  // These have one form.
  load,
  store,
  exchange,
  compare_exchange,
  update,  // A user's function: the operand, if the old value has the bits of `expected`.
};

enum class Form : std::uint8_t {
  plain,
  fetch_op,
  op_fetch,
  warp,          // For add, min and max.
  through_view,  // For add.
};

inline constexpr int kMaxLanes = 4;

// Values are bit patterns, one word for each lane.
struct Step {
  Op op = Op::add;
  Form form = Form::fetch_op;
  std::uint32_t cell = 0;
  std::uint64_t operand[kMaxLanes] = {};
  std::uint64_t expected = 0;  // For every lane.
  std::uint64_t result[kMaxLanes] = {};
};

}  // namespace strew::test
