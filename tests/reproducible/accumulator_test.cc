// One element of a ReproducibleView, on the host.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "strew/atomics/atomics.h"
#include "strew/tests/reproducible/reference.h"
#include "strew/tests/support/hard_terms.h"

namespace strew::test {
namespace {

static_assert(sizeof(ReproducibleAccumulator) == 16 && std::is_trivial_v<ReproducibleAccumulator>);
static_assert(std::is_trivially_copyable_v<ReproducibleView<float>>);

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

template <class T>
ReproducibleAccumulator accumulate(const std::vector<T>& terms, T bound) {
  ReproducibleAccumulator sum = {};
  for (const T term : terms) atomic_add(ReproducibleView<T>(&sum, bound), term);
  return sum;
}

struct Outcome {
  float sum;
  bool overflowed;
};

Outcome outcome_of(const std::vector<float>& terms, float bound) {
  ReproducibleAccumulator sum = accumulate(terms, bound);
  const ReproducibleView<float> view(&sum, bound);
  return {view[0].round(), view[0].overflowed()};
}

template <class T>
void expect_reference(Random& random, std::vector<T> terms, T bound) {
  ReproducibleAccumulator sum = accumulate(terms, bound);
  const std::vector<long double> wide(terms.begin(), terms.end());
  const auto expect_in = [&](auto zero, const NumberFormat& format) {
    const auto rounded = ReproducibleView<T>(&sum, bound)[0].template round<decltype(zero)>();
    EXPECT_EQ(pattern_of(rounded), expected_sum(wide, bound, format)) << "rounded to " << format;
  };
  expect_in(0.0, kF64);
  expect_in(0.0F, kF32);
  expect_in(f16{}, kF16);
  expect_in(bf16{}, kBf16);
  expect_in(f8e4m3{}, kE4m3);
  expect_in(f8e5m2{}, kE5m2);
  expect_in(f8e4m3fnuz{}, kE4m3Fnuz);
  expect_in(f8e5m2fnuz{}, kE5m2Fnuz);

  shuffle(random, terms);
  const ReproducibleAccumulator shuffled = accumulate(terms, bound);
  EXPECT_EQ(shuffled.low, sum.low);
  EXPECT_EQ(shuffled.high, sum.high);
}

// The terms are values of `format`, so the narrow formats' ties and limits are met too.
template <class T>
void expect_hard_sums(const NumberFormat& format) {
  Random random(1);
  for (int trial = 0; trial < 20 * kHardships && !testing::Test::HasFailure(); ++trial) {
    SCOPED_TRACE(testing::Message() << format << ", trial " << trial);
    const std::int64_t count = trial < kHardships ? 500 : 1 + random.below(9);
    std::vector<T> terms;
    T largest = 0;
    for (const std::uint64_t bits :
         hard_terms(random, format, static_cast<Hardship>(trial % kHardships), count)) {
      terms.push_back(static_cast<T>(format.decode(bits)));
      if (std::isfinite(terms.back())) largest = std::max(largest, std::abs(terms.back()));
    }
    const T loose = std::ldexp(largest, static_cast<int>(random.below(70)));
    expect_reference(random, terms, largest);
    expect_reference(random, terms, std::min(loose, std::numeric_limits<T>::max()));
  }
}

TEST(ReproducibleAccumulator, FloatTermsMatchBigIntegersInAnyOrder) {
  for (const NumberFormat& format : {kF32, kF16, kBf16, kE4m3, kE5m2Fnuz}) {
    expect_hard_sums<float>(format);
  }
}

TEST(ReproducibleAccumulator, DoubleTermsMatchBigIntegersInAnyOrder) {
  expect_hard_sums<double>(kF64);
}

TEST(ReproducibleAccumulator, CarriesAtTheEdgesOfTheLowWord) {
  Random random(2);
  const float edges[] = {1, 0x1.fffffep0F, 0x1.000002p0F, 0x1.fffffep-1F, 0.5F, 0x1p-63F, 0x1p-24F};
  for (int trial = 0; trial < 500 && !HasFailure(); ++trial) {
    std::vector<float> terms(1 + random.below(8));
    for (float& term : terms) term = random.among(edges) * (random.one_in(2) ? 1.0F : -1.0F);
    expect_reference(random, terms, 0x1.fffffep0F);
  }
}

TEST(ReproducibleAccumulator, ATermOf2ToTheMinus40OfTheBoundKeepsEveryBit) {
  for (const float bound : {1.0F, 1.5F, 0x1.fffffep0F, 3e38F, 1e-20F}) {
    const float least = std::ldexp(bound, -40);
    for (const float term : {least, std::nextafter(least, bound), -std::nextafter(least, bound)}) {
      EXPECT_EQ(outcome_of({bound, term, -bound}, bound).sum, term) << bound;
    }
  }
}

TEST(ReproducibleAccumulator, HoldsOver2ToThe24TermsOfTheBoundItself) {
  constexpr float kBound = 0x1.fffffep0F;
  constexpr std::int64_t kTerms = (1 << 24) + 3;
  ReproducibleAccumulator sum = {};
  const ReproducibleView<float> view(&sum, kBound);
  for (std::int64_t i = 0; i < kTerms; ++i) view[0] -= kBound;
  EXPECT_EQ(view[0].round<double>(), -double{kBound} * kTerms);
}

TEST(ReproducibleAccumulator, TooManyTermsAreReported) {
  for (const float term : {0x1.fffffep0F, -0x1.fffffep0F}) {
    ReproducibleAccumulator sum = accumulate({term}, std::abs(term));
    const ReproducibleView<float> view(&sum, std::abs(term));
    // Adding the sum to itself doubles its terms.
    for (int i = 0; i < 56; ++i) sum = detail::AddFixedPoint{}(sum, sum);
    EXPECT_EQ(view[0].round(), std::ldexp(term, 56));
    sum = detail::AddFixedPoint{}(sum, sum);
    EXPECT_TRUE(view[0].overflowed());
    EXPECT_TRUE(std::isnan(view[0].round()));
  }
}

TEST(ReproducibleAccumulator, InfinityAndNanReachTheSumAndAreNoOverflow) {
  EXPECT_EQ(outcome_of({1, kInfinity, kInfinity, -1}, 1).sum, kInfinity);
  EXPECT_EQ(outcome_of({-1, -kInfinity, -1}, 1).sum, -kInfinity);
  EXPECT_TRUE(std::isnan(outcome_of({kInfinity, -kInfinity}, 1).sum));
  EXPECT_TRUE(std::isnan(outcome_of({1, -kNan, 1}, 1).sum));
  EXPECT_FALSE(outcome_of({kNan, kInfinity, -kInfinity}, 1).overflowed);
}

TEST(ReproducibleAccumulator, ATermOverTheBoundIsReportedEvenIfItCancels) {
  const float over = std::nextafter(1.5F, 2.0F);
  EXPECT_FALSE(outcome_of({1.5F, -1.5F}, 1.5F).overflowed);
  for (const Outcome outcome : {outcome_of({-over}, 1.5F), outcome_of({over, -over}, 1.5F),
                                outcome_of({kInfinity, over}, 1.5F)}) {
    EXPECT_TRUE(outcome.overflowed);
    EXPECT_TRUE(std::isnan(outcome.sum));
  }
}

TEST(ReproducibleAccumulator, AnInvalidBoundAdmitsOnlyZero) {
  for (const float bound : {kInfinity, kNan, -1.0F, 0.0F}) {
    EXPECT_TRUE(outcome_of({0.5F}, bound).overflowed) << bound;
    EXPECT_EQ(pattern_of(outcome_of({-0.0F}, bound).sum), 0U) << bound;
  }
}

TEST(ReproducibleView, StandsInForAPointer) {
  std::vector<ReproducibleAccumulator> sums(3);
  float bound = 0;
  ReproducibleView<float> view(sums.data(), &bound);
  bound = 64;  // It is read at each use.
  atomic_add(view + 1, 1);
  atomic_add<MemoryScope::system>(&view[std::size_t{1}], 2.0);
  warp_atomic_add(view + 1U, bf16(4));
  atomicAdd(&view[1], 8.0F);
  view += 1;
  *view += 32;
  view[0] -= 16;
  view[-1] += 1;
  EXPECT_EQ(view[-1].round(), 1);
  EXPECT_EQ(view[0].round(), 31);
  EXPECT_EQ(view[1].round(), 0);
  view[0].clear();
  EXPECT_EQ(view[0].round(), 0);
}

}  // namespace
}  // namespace strew::test
