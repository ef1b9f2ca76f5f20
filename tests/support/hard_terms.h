// Lists of terms that are hard to sum. They come from the generator's raw bits alone, so every
// machine and standard library draws the same ones.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "strew/tests/support/number_format.h"
#include "strew/tests/support/random.h"

namespace strew::test {

enum class Hardship : std::uint8_t {
  none,  // Magnitudes within a few powers of two.
  whole_range,
  subnormal,
  cancellation,
  overflow_that_cancels,
  tie,
  near_tie,
  zeros,
  not_finite,
};
inline constexpr int kHardships = 9;

// As bit patterns, in any order.
std::vector<std::uint64_t> hard_terms(Random& random, const NumberFormat& format, Hardship hardship,
                                      std::int64_t count);

template <class T>
void shuffle(Random& random, std::vector<T>& items) {
  for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[random() % i]);
}

}  // namespace strew::test
