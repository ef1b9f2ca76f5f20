#include "strew/tests/reproducible/reference.h"

#include <cmath>
#include <cstdint>
#include <vector>

#include "strew/tests/support/big_sum.h"

namespace strew::test {

Updates random_updates(Random& random, SlotLaw law, std::int64_t count, std::int64_t slots) {
  Updates updates;
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t slot = random.below(slots);
    if (law == SlotLaw::skewed) slot >>= random.below(12);
    if (law == SlotLaw::one_slot || (law == SlotLaw::hot_at_the_end && i % 1000 > 600)) {
      slot = slots - 1;
    }
    const auto significand = static_cast<float>(random.below(1 << 24));
    const auto drop = static_cast<int>(random.one_in(2) ? 0 : random.below(70));
    const float magnitude = std::ldexp(significand, -24 - drop);
    updates.push_back({slot, random.one_in(2) ? magnitude : -magnitude});
  }
  return updates;
}

std::uint64_t expected_sum(const std::vector<long double>& terms, long double bound,
                           const NumberFormat& format) {
  const long double unit = bound == 0 ? 1 : std::ldexp(1.0L, std::ilogb(bound) - 63);
  BigSum sum;
  sum.add(0);  // A sum starts from +0, as it does in zeroed memory.
  for (const long double term : terms) {
    const bool is_over = std::isfinite(term) && std::abs(term) > bound;
    sum.add(is_over ? std::nanl("") : std::trunc(term / unit) * unit);
  }
  return sum.rounded(format);
}

Patterns expected_sums(const Updates& updates, std::int64_t slots, long double bound,
                       const NumberFormat& format) {
  std::vector<std::vector<long double>> terms(slots);
  for (const auto& [slot, value] : updates) {
    if (slot >= 0 && slot < slots) terms[slot].push_back(value);
  }
  Patterns sums;
  for (const std::vector<long double>& each : terms) {
    sums.push_back(expected_sum(each, bound, format));
  }
  return sums;
}

}  // namespace strew::test
