// A reference for exact sums, on big integers. It shares no code with Strew, and no method either:
// it rounds by searching a format's bit patterns for the sum's two neighbours.
#pragma once

#include <array>
#include <cstdint>

#include "strew/tests/support/number_format.h"

namespace strew::test {

class BigSum {
 public:
  // Any value that f64 holds.
  void add(long double term);

  [[nodiscard]] std::int64_t terms() const { return terms_; }

  // The bits of the sum over `divisor`, rounded to nearest even.
  [[nodiscard]] std::uint64_t rounded(const NumberFormat& format, std::int64_t divisor = 1,
                                      bool saturate = false) const;

  // A count of 2^-1075, in base 2^32, with the lowest digit first.
  using Natural = std::array<std::uint32_t, 68>;

 private:
  Natural positive_{};
  Natural negative_{};
  long double not_finite_ = 0;  // The sum of such terms.
  std::int64_t terms_ = 0;
  std::int64_t minus_zeros_ = 0;
};

}  // namespace strew::test
