#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "strew/atomics/formats.h"
#include "strew/tests/element_jobs.h"
#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

using Words = std::vector<std::uint64_t>;

class Conversion : public OnBackends<NumberFormat> {
 protected:
  [[nodiscard]] NumberFormat format() const { return parameter<NumberFormat>(); }
  [[nodiscard]] std::uint64_t patterns() const { return std::uint64_t{1} << (8 * format().bytes); }

  void expect_converts(ConversionJob::Kind kind, const NumberFormat& from, const NumberFormat& to,
                       const Words& inputs, bool saturate = false) const {
    const support::Array<std::uint64_t> words(device(), inputs);
    run_job(device(), format(), ConversionJob{kind, words.data()},
            static_cast<std::int64_t>(inputs.size()));
    const Words results = words.to_host();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::uint64_t expected = to.encode(from.decode(inputs[i]), saturate);
      ASSERT_TRUE(to.same(results[i], expected))
          << std::hex << from << ' ' << inputs[i] << " gave " << results[i] << ", not " << expected;
    }
  }

  // Every value and every tie above one, each with its neighbours in the wide format.
  [[nodiscard]] Words hard_inputs(const NumberFormat& wide) const {
    const NumberFormat narrow = format();
    Words inputs = wide.special_values();
    for (std::uint64_t bits = 0; bits < patterns(); ++bits) {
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
};
INSTANTIATE_TEST_SUITE_P(All, Conversion,
                         testing::Combine(testing::ValuesIn(devices()),
                                          testing::Values(kF16, kBf16, kE4m3, kE5m2, kE4m3Fnuz,
                                                          kE5m2Fnuz)),
                         JoinedName());

TEST_P(Conversion, WidensEveryPattern) {
  Words all(patterns());
  for (std::uint64_t bits = 0; bits < all.size(); ++bits) all[bits] = bits;
  expect_converts(ConversionJob::to_f32, format(), kF32, all);
  expect_converts(ConversionJob::to_f64, format(), kF64, all);
}

TEST_P(Conversion, RoundsFromF32) {
  const Words inputs = hard_inputs(kF32);
  expect_converts(ConversionJob::from_f32, kF32, format(), inputs);
  expect_converts(ConversionJob::saturate_f32, kF32, format(), inputs, true);
}

// The neighbours of a tie are what rounding through f32 would get wrong.
TEST_P(Conversion, RoundsOnceFromF64) {
  const Words inputs = hard_inputs(kF64);
  expect_converts(ConversionJob::from_f64, kF64, format(), inputs);
  expect_converts(ConversionJob::saturate_f64, kF64, format(), inputs, true);
}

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
