// Checks exact accumulators against big integers, however they are filled.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <vector>

#include "strew/atomics/exact_accumulator.h"
#include "strew/tests/support/big_sum.h"
#include "strew/tests/support/hard_terms.h"

namespace strew::test {

// accumulate(terms) returns an ExactAccumulator<T>.
template <class T, class Accumulate>
void expect_exact_sums(const NumberFormat& format, Accumulate accumulate) {
  const auto bits_of = [](auto value) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof value);
    return bits;
  };
  Random random(1);
  for (int trial = 0; trial < 20 * kHardships; ++trial) {
    const std::int64_t count =
        trial < kHardships ? 4000 : 1 + static_cast<std::int64_t>(random() % 9);
    std::vector<T> terms;
    BigSum expected;
    for (const std::uint64_t bits :
         hard_terms(random, format, static_cast<Hardship>(trial % kHardships), count)) {
      std::memcpy(static_cast<void*>(&terms.emplace_back()), &bits, sizeof(T));
      expected.add(format.decode(bits));
    }
    const ExactAccumulator<T> sum = accumulate(terms);
    SCOPED_TRACE(testing::Message() << format << ", trial " << trial);
    ASSERT_EQ(sum.terms(), count);
    ASSERT_EQ(bits_of(sum.round()), expected.rounded(format));
    ASSERT_EQ(bits_of(sum.mean()), expected.rounded(format, count));
    ASSERT_EQ(bits_of(sum.template mean<double>()), expected.rounded(kF64, count));
    ASSERT_EQ(bits_of(sum.template round<f16>()), expected.rounded(kF16));
  }
}

template <class Accumulate>
void expect_exact_sums_of_every_format(Accumulate accumulate) {
  expect_exact_sums<double>(kF64, accumulate);
  expect_exact_sums<float>(kF32, accumulate);
  expect_exact_sums<f16>(kF16, accumulate);
  expect_exact_sums<bf16>(kBf16, accumulate);
  expect_exact_sums<f8e4m3>(kE4m3, accumulate);
  expect_exact_sums<f8e5m2>(kE5m2, accumulate);
  expect_exact_sums<f8e4m3fnuz>(kE4m3Fnuz, accumulate);
  expect_exact_sums<f8e5m2fnuz>(kE5m2Fnuz, accumulate);
}

}  // namespace strew::test
