// What went wrong while an op ran. Plain data, so that a GPU can write it; ops/ words it.
#pragma once

#include <cstdint>

namespace strew::detail {

struct Fault {
  enum Kind : std::uint8_t { none, bad_index, unsorted, device };

  Kind kind = none;
  const char* text = nullptr;  // The op's name, or the runtime's message for a device fault.
  std::int64_t position = 0;
  std::int64_t value = 0;
  std::int64_t size = 0;

  explicit operator bool() const { return kind != none; }
};

}  // namespace strew::detail
