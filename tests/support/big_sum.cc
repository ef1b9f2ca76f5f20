#include "strew/tests/support/big_sum.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace strew::test {
namespace {

using Natural = BigSum::Natural;
using Wide = unsigned __int128;

// total += magnitude * times, where the magnitude is a multiple of 2^-1075 with at most 56 bits.
void add_to(Natural& total, long double magnitude, std::int64_t times = 1) {
  if (magnitude == 0) return;
  const int position = std::max(std::ilogb(magnitude) - 55 + 1075, 0);
  Wide carry = Wide{static_cast<std::uint64_t>(std::ldexp(magnitude, 1075 - position))} * times
               << position % 32;
  for (std::size_t digit = position / 32; carry != 0; ++digit, carry >>= 32) {
    carry += total.at(digit);
    total[digit] = static_cast<std::uint32_t>(carry);
  }
}

bool is_less(const Natural& a, const Natural& b) {
  return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend());
}

}  // namespace

void BigSum::add(long double term) {
  ++terms_;
  minus_zeros_ += term == 0 && std::signbit(term) ? 1 : 0;
  if (std::isfinite(term)) {
    add_to(term < 0 ? negative_ : positive_, std::abs(term));
  } else {
    not_finite_ += term;
  }
}

std::uint64_t BigSum::rounded(const NumberFormat& format, std::int64_t divisor,
                              bool saturate) const {
  const auto encode = [&](long double value) {
    const std::uint64_t bits = format.encode(value, saturate);
    if (format.kind != NumberFormat::ieee || !std::isnan(value)) return bits;
    return format.encode(HUGE_VALL) | std::uint64_t{1} << (format.mantissa_bits - 1);
  };
  if (not_finite_ != 0) return encode(not_finite_);
  if (positive_ == negative_) return encode(terms_ != 0 && minus_zeros_ == terms_ ? -0.0L : 0);

  // The sign of |sum| - magnitude * divisor.
  const bool is_negative = is_less(positive_, negative_);
  const auto compare = [&](long double magnitude) {
    Natural bar = is_negative ? positive_ : negative_;
    add_to(bar, magnitude, divisor);
    const Natural& mine = is_negative ? negative_ : positive_;
    return is_less(mine, bar) ? -1 : (mine == bar ? 0 : 1);
  };
  const std::uint64_t last = format.encode(format.largest());
  std::uint64_t below = 0;
  for (std::uint64_t step = std::uint64_t{1} << (8 * format.bytes - 2); step != 0; step /= 2) {
    if (below + step <= last && compare(format.decode(below + step)) >= 0) below += step;
  }
  const long double low = format.decode(below);
  const long double high =
      below == last ? 2 * low - format.decode(last - 1) : format.decode(below + 1);
  const int side = compare((low + high) / 2);
  const long double nearest = side < 0 || (side == 0 && below % 2 == 0) ? low : high;
  return encode(is_negative ? -nearest : nearest);
}

}  // namespace strew::test
