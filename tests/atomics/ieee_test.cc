// The integer forms of float arithmetic, against the hardware's in its default mode.
#include "strew/atomics/ieee.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <random>

#include "strew/atomics/formats.h"

namespace strew::test {
namespace {

// Exponents gather at both ends and in the middle, and short mantissas make ties and exact results.
std::uint64_t hard_pattern(std::mt19937_64& random, strew_detail_format format) {
  const std::uint64_t exponents = std::uint64_t{1} << format.exponent_bits;
  const std::uint64_t near = random() % (random() % 2 == 0 ? 3 : 60);
  const std::uint64_t choices[] = {near, exponents - 1 - near, format.bias + near,
                                   format.bias - near, random() % exponents};
  std::uint64_t mantissa = random() >> (64 - format.mantissa_bits);
  if (random() % 2 == 0) mantissa &= ~std::uint64_t{0} << random() % (format.mantissa_bits + 1);
  if (random() % 4 == 0) mantissa >>= random() % format.mantissa_bits;
  return (random() % 2 * exponents + choices[random() % 5]) << format.mantissa_bits | mantissa;
}

template <class Float>
void expect_the_hardwares_results(strew_detail_format format) {
  const auto value_of = [](std::uint64_t bits) {
    return detail::bit_cast<Float>(static_cast<detail::Bits<Float>>(bits));
  };
  const auto same = [&](std::uint64_t bits, Float expected) {
    return std::isnan(expected) ? std::isnan(value_of(bits)) : bits == detail::to_bits(expected);
  };
  std::mt19937_64 random(7);
  for (int i = 0; i < 400000; ++i) {
    const std::uint64_t a = hard_pattern(random, format);
    const std::uint64_t b = hard_pattern(random, format);
    const Float x = value_of(a);
    const Float y = value_of(b);
    const bool finite = std::isfinite(x) && std::isfinite(y);
    ASSERT_TRUE(!finite || same(strew_detail_sum(a, b, format), x + y))
        << std::hexfloat << x << " + " << y;
    ASSERT_TRUE(same(strew_detail_product(a, b, format), x * y))
        << std::hexfloat << x << " * " << y;
    ASSERT_TRUE(same(strew_detail_quotient(a, b, format), x / y))
        << std::hexfloat << x << " / " << y;
  }
}

TEST(IntegerArithmetic, GivesTheIeeeResultForF32) {
  expect_the_hardwares_results<float>(STREW_DETAIL_F32);
}

TEST(IntegerArithmetic, GivesTheIeeeResultForF64) {
  expect_the_hardwares_results<double>(STREW_DETAIL_F64);
}

}  // namespace
}  // namespace strew::test
