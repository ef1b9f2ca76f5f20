// What went wrong while an op ran. It is plain data, so that a GPU can write it, and ops/ turns it
// into a message.
#pragma once

#include <cstdint>

namespace strew::detail {

struct Fault {
  enum Kind : std::uint8_t {
    none,
    bad_index,
    unsorted,
    bad_offset,
    bad_plan,
    bad_partial,
    bad_operand,
    bad_edge,
    crowded_edges,
    bad_range,
    device,
    unimplemented,
    overflow,
    over_capacity
  };

  Kind kind = none;
  const char* text = nullptr;  // The op's name for a fault in its data, else the message.
  std::int64_t position = 0;
  std::int64_t value = 0;
  std::int64_t size = 0;
  const char* argument = nullptr;  // Null stands for the index.

  explicit operator bool() const { return kind != none; }
};

}  // namespace strew::detail
