#include "strew/atomics/exact_accumulator.h"

#include <gtest/gtest.h>

#include <Eigen/Core>
#include <cmath>
#include <cstdint>
#include <limits>
#include <thread>
#include <vector>

#include "strew/atomics/eigen.h"
#include "strew/tests/atomics/exact_sums.h"

namespace strew::test {
namespace {

// Two threads add to the total, and two merge sums of their own into it.
struct OnThreads {
  template <class T>
  ExactAccumulator<T> operator()(const std::vector<T>& terms) const {
    constexpr std::size_t kThreads = 4;
    ExactAccumulator<T> total = {};
    const auto work = [&](std::size_t thread) {
      ExactAccumulator<T> mine = {};
      for (std::size_t i = thread; i < terms.size(); i += kThreads)
        thread % 2 == 0 ? total.atomic_add(terms[i]) : mine.add(terms[i]);
      total.atomic_merge(mine);
    };
    std::vector<std::thread> threads;
    for (std::size_t thread = 0; thread < kThreads; ++thread) {
      terms.size() < 1000 ? work(thread) : static_cast<void>(threads.emplace_back(work, thread));
    }
    for (std::thread& thread : threads) thread.join();
    return total;
  }
};

TEST(ExactAccumulators, MatchTheReference) { expect_exact_sums_of_every_format(OnThreads{}); }

TEST(ExactAccumulators, TakeOtherLibrariesFloats) {
  expect_exact_sums<Eigen::bfloat16>(kBf16, OnThreads{});
}

TEST(ExactAccumulators, MergeAndStartEmpty) {
  ExactAccumulator<float> a = {};
  ExactAccumulator<float> b = {};
  EXPECT_FALSE(std::signbit(a.round()));
  EXPECT_TRUE(std::isnan(a.mean()));
  a.add(1e30F);
  b.add(1);
  b.add(-1e30F);
  a.merge(b);
  EXPECT_EQ(a.terms(), 3);
  EXPECT_EQ(a.round(), 1);
  EXPECT_EQ(a.mean<double>(), 1.0 / 3);
}

TEST(ExactAccumulators, MergeTheirHighestAndLowestDigits) {
  using Limits = std::numeric_limits<float>;
  for (const float term : {Limits::max(), Limits::denorm_min()}) {
    ExactAccumulator<float> total = {};
    ExactAccumulator<float> part = {};
    part.add(term);
    total.merge(part);
    EXPECT_EQ(total.round(), term);
  }
}

// At one of these depths, all that breaks the tie is the remainder of the division.
TEST(ExactAccumulators, AMeanJustAboveATieRoundsUp) {
  for (int exponent = -149; exponent < 0; ++exponent) {
    ExactAccumulator<float> sum = {};
    for (const float term : {3 * 0x1p24F, 3.0F, std::ldexp(1.0F, exponent)}) sum.add(term);
    EXPECT_EQ(sum.mean(), 0x1p24F + 2) << exponent;
  }
}

}  // namespace
}  // namespace strew::test
