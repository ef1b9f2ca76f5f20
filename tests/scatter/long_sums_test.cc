// The error of a sum does not grow with the number of its terms. The terms here are constant,
// because then the roundings of a plain f32 sum do not cancel. The reference is a product.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include "strew/tests/support/backends.h"
#include "strew/tests/support/random.h"

namespace strew::test {
namespace {

using support::Array;
using Slots = std::vector<std::int32_t>;

constexpr double kTolerance = 1e-4;
constexpr double kWeightsTolerance = 1e-6;

float term_in(std::int64_t column) {
  constexpr float kTerms[] = {0.1F, 200.2F, -0.7F, 1.1F, 0.3F};
  return kTerms[column % 5];
}

template <class T = float>
std::vector<T> constant_rows(std::int64_t rows, std::int64_t width) {
  std::vector<T> values(rows * width);
  for (std::int64_t i = 0; i < rows * width; ++i) values[i] = T(term_in(i % width));
  return values;
}

Slots slots_in_turn(std::int64_t updates, int slots) {
  Slots index(updates);
  for (std::int64_t i = 0; i < updates; ++i) index[i] = static_cast<std::int32_t>(i % slots);
  return index;
}

// One update in `period` goes to one of two slots, and the rest anywhere.
Slots with_warm_slots(std::int64_t updates, int slots, unsigned period) {
  Random random(18);
  Slots index(updates);
  for (std::int32_t& slot : index)
    slot = static_cast<std::int32_t>(random() % period == 0 ? random() % 2 * 77 : random() % slots);
  return index;
}

std::vector<double> counts_of(const Slots& index, std::int64_t slots) {
  std::vector<double> counts(slots);
  for (const std::int32_t slot : index) ++counts[slot];
  return counts;
}

testing::AssertionResult are_near(const std::vector<float>& got, double tolerance,
                                  const std::function<double(std::int64_t)>& expected) {
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(got.size()); ++i) {
    const double right = expected(i);
    if (!(std::abs(got[i] - right) <= tolerance * std::abs(right)))
      return testing::AssertionFailure()
             << "element " << i << " is " << got[i] << ", not " << right;
  }
  return testing::AssertionSuccess();
}

class LongSums : public OnBackends<Strategy> {
 protected:
  [[nodiscard]] Strategy strategy() const { return parameter<Strategy>(); }
  [[nodiscard]] ScatterOptions options() const { return {0, Bounds::error, false, strategy()}; }

  [[nodiscard]] Slots usable(Slots index) const {
    if (strategy() == Strategy::segmented) std::sort(index.begin(), index.end());
    return index;
  }

  template <class T = float>
  void expect_sums(const Slots& index, std::int64_t slots, std::int64_t width,
                   Reduce reduce = Reduce::sum) {
    const auto updates = static_cast<std::int64_t>(index.size());
    const Array<T> src = on(constant_rows<T>(updates, width));
    const Array<float> out = on(std::vector<float>(slots * width));
    ScatterOptions chosen = options();
    chosen.include_self = reduce == Reduce::sum;
    ASSERT_TRUE(is_ok(settle(scatter(context(), view(out.data(), {slots, width}), on(usable(index)),
                                     view(src.data(), {updates, width}), reduce, chosen))));
    const std::vector<double> counts = counts_of(index, slots);
    EXPECT_TRUE(are_near(out.to_host(), kTolerance,
                         [&](std::int64_t i) {
                           const double count = counts[i / width];
                           return (reduce == Reduce::sum ? count : std::min(count, 1.0)) *
                                  static_cast<float>(T(term_in(i % width)));
                         }))
        << updates << " rows of " << width << " into " << slots;
  }
};
INSTANTIATE_TEST_SUITE_P(All, LongSums, with_strategies(devices(), every_strategy()), JoinedName());

TEST_P(LongSums, OneSlot) {
  expect_sums(slots_in_turn(3'000'000, 1), 1, 1);
  expect_sums(slots_in_turn(500'000, 1), 1, 3);
  expect_sums(slots_in_turn(200'000, 1), 1, 16);
  expect_sums(slots_in_turn(30'000, 1), 1, 132);
}

TEST_P(LongSums, AnyLength) {
  for (std::int64_t updates = 1'000; updates < 300'000; updates = updates * 5 / 2) {
    expect_sums(slots_in_turn(updates, 1), 1, 1);
    expect_sums(slots_in_turn(updates, 2), 5'000, 4);
  }
}

// A period that divides the evictions' own would hide a slot from any regular choice.
TEST_P(LongSums, SlotsInTurn) {
  expect_sums(slots_in_turn(3'000'000, 7), 7, 1);
  expect_sums(slots_in_turn(4'000'000, 32), 32, 1);
  expect_sums(slots_in_turn(400'000, 4), 100'000, 8);
}

// No sample of the index shows these slots to be hot.
TEST_P(LongSums, WarmSlotsAmongMany) {
  expect_sums(with_warm_slots(3'000'000, 2'000'000, 16), 2'000'000, 1);
  expect_sums(with_warm_slots(900'000, 100'000, 12), 100'000, 4);
}

// A GPU sums these into a copy in f64, which spans the gaps of the output and must not write them.
TEST_P(LongSums, ManyUpdatesForEachSlot) {
  for (const int slots : {900, 70'000}) {
    const Slots index = usable(with_warm_slots(4'600'000, slots - 1, 16));
    const Array<float> src = on(constant_rows(static_cast<std::int64_t>(index.size()), 1));
    const Array<float> out = on(std::vector<float>(2 * slots, 5));
    ASSERT_TRUE(is_ok(
        settle(scatter_add(context(), view(out.data(), {slots}, {2}), on(index), src, options()))));
    const std::vector<double> counts = counts_of(index, slots);
    EXPECT_TRUE(are_near(out.to_host(), kTolerance, [&](std::int64_t i) {
      return 5 + (i % 2 == 0 ? counts[i / 2] * term_in(0) : 0);
    })) << slots;
  }
}

TEST_P(LongSums, Means) { expect_sums(slots_in_turn(1'000'000, 2), 3, 2, Reduce::mean); }

TEST_P(LongSums, NarrowFloats) { expect_sums<f16>(slots_in_turn(1'000'000, 2), 2, 4); }

TEST_P(LongSums, AnIndexForEachElement) {
  constexpr std::int64_t kRows = 100'000;
  constexpr std::int64_t kWidth = 20;
  // The runs of a sorted index would have to go down the columns.
  const Strategy chosen = strategy() == Strategy::segmented ? Strategy::grouped : strategy();
  const Array<std::int32_t> index = on(slots_in_turn(kRows * kWidth, 2));
  const Array<float> src = on(constant_rows(kRows, kWidth));
  const Array<float> out = on(std::vector<float>(2 * kWidth));
  ASSERT_TRUE(is_ok(settle(
      scatter_add(context(), view(out.data(), {2, kWidth}), view(index.data(), {kRows, kWidth}),
                  view(src.data(), {kRows, kWidth}), {0, Bounds::error, false, chosen}))));
  EXPECT_TRUE(are_near(out.to_host(), kTolerance, [](std::int64_t i) {
    return i / kWidth == i % 2 ? double{kRows} * term_in(i % kWidth) : 0;
  }));
}

TEST_P(LongSums, WeightsOfABincount) {
  const Slots index = usable(with_warm_slots(2'000'000, 100, 2));
  const Array<float> weights = on(constant_rows(2'000'000, 1));
  const Array<float> sums = on(std::vector<float>(100));
  BincountOptions chosen;
  chosen.strategy = strategy();
  chosen.weights = weights;
  ASSERT_TRUE(is_ok(settle(bincount(context(), sums, on(index), chosen))));
  const std::vector<double> counts = counts_of(index, 100);
  EXPECT_TRUE(are_near(sums.to_host(), kWeightsTolerance,
                       [&](std::int64_t i) { return counts[i] * term_in(0); }));
}

TEST_P(LongSums, WeightsOfAHistogram) {
  constexpr std::int64_t kSamples = 1'000'000;
  const Array<float> weights = on(constant_rows(kSamples, 2));
  const Array<float> sums = on(std::vector<float>(2));
  HistogramOptions chosen;
  chosen.strategy = strategy();
  chosen.weights = view(weights.data(), {kSamples, 2});
  ASSERT_TRUE(is_ok(settle(histogram(context(), view(sums.data(), {1, 2}),
                                     on(std::vector<float>(kSamples)), {-1, 1}, chosen))));
  EXPECT_TRUE(are_near(sums.to_host(), kWeightsTolerance,
                       [](std::int64_t i) { return double{kSamples} * term_in(i); }));
}

class LongFusedSums : public OnBackends<> {
 protected:
  static constexpr std::int64_t kUpdates = 2'000'000;
};
INSTANTIATE_TEST_SUITE_P(All, LongFusedSums, testing::Combine(testing::ValuesIn(with_fused_ops())),
                         JoinedName());

TEST_P(LongFusedSums, Messages) {
  const Array<std::int32_t> index = on(slots_in_turn(kUpdates, 3));
  const Array<std::int32_t> sources = on(Slots(kUpdates));
  const Array<float> src = on(constant_rows(1, 4));
  const std::vector<double> counts = counts_of(index.to_host(), 3);
  for (const Strategy strategy :
       {Strategy::automatic, Strategy::grouped, Strategy::direct, Strategy::privatized}) {
    const bool is_by_table = strategy == Strategy::direct || strategy == Strategy::privatized;
    if (is_by_table && parameter<Backend>().kind != support::Device::Kind::cpu) continue;
    const Array<float> out = on(std::vector<float>(12));
    ASSERT_TRUE(is_ok(
        settle(gather_scatter(context(), view(out.data(), {3, 4}), index, view(src.data(), {1, 4}),
                              {sources, {}}, Reduce::sum, {0, Bounds::error, false, strategy}))));
    EXPECT_TRUE(are_near(out.to_host(), kTolerance, [&](std::int64_t i) {
      return counts[i / 4] * term_in(i % 4);
    })) << strategy;
  }
}

TEST_P(LongFusedSums, Statistics) {
  constexpr float kHigh = 0.7F;
  std::vector<float> values(kUpdates);
  for (std::int64_t i = 0; i < kUpdates; i += 2) values[i] = kHigh;
  const Array<float> src = on(values);
  const Array<std::int32_t> index = on(Slots(kUpdates));
  const Array<float> out = on(std::vector<float>(1));
  const double total = (1 + std::exp(double{kHigh})) * kUpdates / 2;

  ASSERT_TRUE(is_ok(settle(scatter_var(context(), out, index, src))));
  EXPECT_NEAR(out.to_host()[0] / (kHigh * kHigh / 4), 1, kTolerance);
  ASSERT_TRUE(is_ok(settle(scatter_logsumexp(context(), out, index, src))));
  EXPECT_NEAR(out.to_host()[0], std::log(total), kTolerance);
  const Array<float> shares = on(values);
  ASSERT_TRUE(is_ok(settle(scatter_softmax(context(), shares, index, src, 1))));
  EXPECT_NEAR(shares.to_host()[1] * total, 1, kTolerance);
}

TEST_P(LongFusedSums, TheGradientOfAWeight) {
  const Array<std::int32_t> index = on(Slots(1));
  const Array<float> by_slot = on(std::vector<float>(kUpdates, 1));
  const Array<float> by_source = on(constant_rows(kUpdates, 1));
  const Array<float> out = on(std::vector<float>(1));
  ASSERT_TRUE(is_ok(settle(contract_messages(
      context(), out, MessageSide::update, index, index,
      {view(by_slot.data(), {1, kUpdates}), view(by_source.data(), {1, kUpdates}), {}}))));
  EXPECT_NEAR(out.to_host()[0] / (double{kUpdates} * term_in(0)), 1, kTolerance);
}

}  // namespace
}  // namespace strew::test
