#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "strew/atomics/formats.h"
#include "strew/tests/atomics/target.h"

namespace strew::test {
namespace {

using Words = std::vector<std::uint64_t>;

std::uint64_t patterns(const NumberFormat& format) {
  return std::uint64_t{1} << (8 * format.bytes);
}

// Every value and every tie above one, each with its neighbours in the wide format.
Words hard_inputs(const NumberFormat& narrow, const NumberFormat& wide) {
  Words inputs = wide.special_values();
  for (std::uint64_t bits = 0; bits < patterns(narrow); ++bits) {
    const long double value = narrow.decode(bits);
    if (!std::isfinite(value)) continue;
    const int exponent =
        value == 0 ? 1 - narrow.bias : std::max(std::ilogb(value), 1 - narrow.bias);
    const long double half_step = std::ldexp(0.5L, exponent - narrow.mantissa_bits);
    for (const long double x : {value, value + std::copysign(half_step, value)}) {
      const std::uint64_t exact = wide.encode(x);
      inputs.insert(inputs.end(), {exact, exact + 1, x == 0 ? exact : exact - 1});
    }
  }
  std::mt19937_64 random(1);
  for (int i = 0; i < 10000; ++i) inputs.push_back(random() >> (64 - 8 * wide.bytes));
  return inputs;
}

// Convert says what the words of a step hold.
Steps convert(const Target& target, Op op, int word, const Words& inputs) {
  Steps steps(inputs.size(), {op});
  for (std::size_t i = 0; i < inputs.size(); ++i) steps[i].operand[word] = inputs[i];
  Bytes no_cells(4);
  target.run(no_cells, steps);
  return steps;
}

void expect_rounds(const Target& target, const NumberFormat& wide, int word) {
  const NumberFormat& narrow = target.format;
  for (const Step& step : convert(target, Op::store, word, hard_inputs(narrow, wide))) {
    const long double value = wide.decode(step.operand[word]);
    ASSERT_TRUE(narrow.same(step.result[word], narrow.encode(value))) << std::hexfloat << value;
    ASSERT_TRUE(narrow.same(step.result[word + 2], narrow.encode(value, /*saturate=*/true)))
        << std::hexfloat << value;
  }
}

TEST_P(Conversion, WidensEveryPattern) {
  Words all(patterns(format()));
  std::iota(all.begin(), all.end(), 0);
  for (const Step& step : convert(GetParam(), Op::load, 2, all)) {
    const long double value = format().decode(step.operand[2]);
    ASSERT_TRUE(kF32.same(step.result[0], kF32.encode(value))) << value;
    ASSERT_TRUE(kF64.same(step.result[1], kF64.encode(value))) << value;
  }
}

TEST_P(Conversion, RoundsFromF32) { expect_rounds(GetParam(), kF32, 0); }

// The neighbours of a tie are what rounding through f32 would get wrong.
TEST_P(Conversion, RoundsOnceFromF64) { expect_rounds(GetParam(), kF64, 1); }

// From the formats' definitions, in case Strew and the reference share a mistake.
TEST(Formats, KnownPatterns) {
  EXPECT_EQ(f16(65504.0F).bits(), 0x7BFF);
  EXPECT_EQ(f16(65520.0F).bits(), 0x7C00);
  EXPECT_EQ(f16(0x1p-24).bits(), 0x0001);
  EXPECT_EQ(bf16(1).bits(), 0x3F80);
  constexpr std::int64_t kTie = (std::int64_t{1} << 60) + (std::int64_t{1} << 52);
  EXPECT_EQ(bf16(kTie).bits(), 0x5D80);
  EXPECT_EQ(bf16(kTie + 1).bits(), 0x5D81);
  EXPECT_EQ(bf16(-kTie - 1).bits(), 0xDD81);
  EXPECT_EQ(f8e4m3(464.0F).bits(), 0x7E);
  EXPECT_EQ(f8e4m3(465.0F).bits(), 0x7F);
  EXPECT_EQ(f8e4m3(0x1p-9F).bits(), 0x01);
  EXPECT_EQ(f8e5m2(57344.0F).bits(), 0x7B);
  EXPECT_EQ(f8e5m2(61440.0F).bits(), 0x7C);
  EXPECT_EQ(f8e4m3fnuz(240.0F).bits(), 0x7F);
  EXPECT_EQ(f8e4m3fnuz(248.0F).bits(), 0x80);
  EXPECT_EQ(f8e4m3fnuz(-0.0F).bits(), 0x00);
  EXPECT_EQ(f8e5m2fnuz(0x1p-17F).bits(), 0x01);
  EXPECT_EQ(static_cast<float>(f8e4m3::saturated(-HUGE_VALF)), -448);
}

}  // namespace
}  // namespace strew::test
