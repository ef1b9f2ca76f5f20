// Updates, and what their reproducible sums must be. It shares no code with Strew: terms are cut in
// long double arithmetic, and summed as big integers.
#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "strew/tests/support/number_format.h"
#include "strew/tests/support/random.h"

namespace strew::test {

template <class Value>
struct Update {
  std::int64_t slot;
  Value value;
};

using Updates = std::vector<Update<float>>;
using Patterns = std::vector<std::uint64_t>;

enum class SlotLaw : std::uint8_t { uniform, one_slot, skewed, hot_at_the_end };
inline constexpr SlotLaw kSlotLaws[] = {SlotLaw::uniform, SlotLaw::one_slot, SlotLaw::skewed,
                                        SlotLaw::hot_at_the_end};

// The values have either sign and are under 1. Half are near 1, so that sums carry often, and the
// rest go down to 2^-70, so that some are cut.
Updates random_updates(Random& random, SlotLaw law, std::int64_t count, std::int64_t slots);

// Returns the bits of the sum in `format`.
std::uint64_t expected_sum(const std::vector<long double>& terms, long double bound,
                           const NumberFormat& format);

// Updates whose slot is out of range are dropped.
Patterns expected_sums(const Updates& updates, std::int64_t slots, long double bound,
                       const NumberFormat& format);

template <class T>
std::uint64_t pattern_of(T value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
Patterns patterns_of(const std::vector<T>& values) {
  Patterns patterns;
  patterns.reserve(values.size());
  for (const T value : values) patterns.push_back(pattern_of(value));
  return patterns;
}

}  // namespace strew::test
