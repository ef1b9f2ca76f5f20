// What each operation should do, on bit patterns. It shares no code with Strew.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <ostream>
#include <vector>

#include "strew/tests/atomics/step.h"
#include "strew/tests/support/number_format.h"

namespace strew::test {

std::ostream& operator<<(std::ostream& stream, Op op);
std::ostream& operator<<(std::ostream& stream, Form form);

bool is_bool(const NumberFormat& format);
bool is_defined(const NumberFormat& format, Op op);

// The operand itself, or a valid one in place of a zero divisor or an over-wide shift.
std::uint64_t valid_operand(const NumberFormat& format, Op op, std::uint64_t operand);

// The value that a step leaves in one lane.
std::uint64_t value_after(const NumberFormat& format, const Step& step, int lane,
                          std::uint64_t before);

struct Link {
  std::uint64_t before;
  std::uint64_t after;
};

// Whether the links can be put in some order that leads from `first` to `last`, with each starting
// where the one before it ended. A lost update leaves two links that start at one place.
testing::AssertionResult forms_chain(const NumberFormat& format, std::uint64_t first,
                                     const std::vector<Link>& links, std::uint64_t last);

}  // namespace strew::test
