#pragma once

#include <cstdint>

namespace strew {

// Integer div and mod floor, as in Python. compare_exchange compares bits.
enum class FetchOp : std::uint8_t {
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
  compare_exchange
};

}  // namespace strew
