// The rest of the family, on inputs whose runs cross blocks and whose cells are contended.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "strew/bench/support/index_laws.h"
#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

using support::Law;
using Longs = std::vector<std::int64_t>;

class FamilyScale : public OnBackends<Strategy> {
 protected:
  [[nodiscard]] ScatterOptions options(int dim = 0) const {
    return {dim, Bounds::drop, false, parameter<Strategy>()};
  }

  // Whole numbers, so that sums are exact and extremes tie.
  std::vector<float> small_numbers(std::int64_t count) {
    std::vector<float> numbers(count);
    for (float& number : numbers) number = static_cast<float>(random_() % 201) - 100;
    return numbers;
  }

  struct Located {
    std::int64_t updates, width, slots;
    bool by_element = false;
    Law law = Law::zipf;
  };

  template <class T>
  void expect_positions(Reduce reduce, Located shape) {
    const auto [updates, width, slots, by_element, law] = shape;
    const std::int64_t entries_each = by_element ? width : 1;
    const Longs index = support::make_index(law, updates * entries_each, slots + 1, 3);
    const std::vector<float> src = small_numbers(updates * width);
    std::vector<float> best = small_numbers(slots * width);
    const auto out = on(std::vector<T>(best.begin(), best.end()));
    const auto positions = on(Longs(best.size()));
    ScatterOptions with_positions = options();
    with_positions.positions = view(positions.data(), {slots, width});
    ASSERT_TRUE(is_ok(
        settle(scatter(context(), view(out.data(), {slots, width}),
                       view(on(index).data(), {updates, entries_each}),
                       view(on(std::vector<T>(src.begin(), src.end())).data(), {updates, width}),
                       reduce, with_positions))));

    Longs winners(best.size(), -1);
    for (std::int64_t i = updates * width - 1; i >= 0; --i) {
      const std::int64_t slot = index[by_element ? i : i / width];
      const std::int64_t at = slot * width + i % width;
      if (slot == slots || (reduce == Reduce::max ? src[i] < best[at] : src[i] > best[at]))
        continue;
      best[at] = src[i];
      winners[at] = i / width;
    }
    const std::vector<T> got = out.to_host();
    EXPECT_EQ(std::vector<float>(got.begin(), got.end()), best) << updates << " x " << width;
    EXPECT_EQ(positions.to_host(), winners) << updates << " x " << width;
  }

 private:
  std::mt19937 random_{8};
};
INSTANTIATE_TEST_SUITE_P(All, FamilyScale,
                         with_strategies(devices(), {Strategy::automatic, Strategy::direct,
                                                     Strategy::privatized, Strategy::grouped,
                                                     Strategy::partitioned}),
                         JoinedName());

TEST_P(FamilyScale, PositionsAreTheLowestAmongTies) {
  expect_positions<float>(Reduce::max, {60'001, 8, 9'000});
  expect_positions<float>(Reduce::min, {60'001, 5, 9'000});
  expect_positions<float>(Reduce::max, {300'007, 1, 100});
  expect_positions<std::int32_t>(Reduce::min, {200'003, 2, 70'000});
  expect_positions<bf16>(Reduce::max, {60'001, 3, 9'000});
  expect_positions<double>(Reduce::min, {60'001, 1, 9'000});
  expect_positions<float>(Reduce::min, {5'003, 3, 40});
}

TEST_P(FamilyScale, PositionsOfWideRowsThatReceiveNothing) {
  expect_positions<float>(Reduce::max, {601, 520, 700});
  expect_positions<bf16>(Reduce::min, {601, 37, 700});
}

// A GPU's threads take many rounds of these, and its runs cross many blocks.
TEST_P(FamilyScale, PositionsAmongManyUpdates) {
  expect_positions<float>(Reduce::max, {2'000'003, 2, 60'000, false, Law::uniform});
  expect_positions<float>(Reduce::min, {1'500'007, 3, 5'000, false, Law::runs});
  expect_positions<float>(Reduce::max, {20'011, 128, 3, false, Law::sorted});
}

TEST_P(FamilyScale, PositionsWithAnIndexForEachElement) {
  expect_positions<float>(Reduce::max, {3'001, 200, 50, /*by_element=*/true});
  expect_positions<bf16>(Reduce::min, {701, 70, 5'000, /*by_element=*/true});
}

TEST_P(FamilyScale, AnIndexForEachElement) {
  struct Shape {
    std::int64_t batches, updates, width, slots;
  };
  for (const auto& [batches, updates, width, slots] :
       {Shape{1, 3'001, 200, 50}, Shape{37, 9'001, 1, 300}, Shape{3, 701, 70, 5'000}}) {
    const std::int64_t count = batches * updates * width;
    const Longs index = support::make_index(Law::skewed, count, slots + 1, 5);
    const std::vector<float> src = small_numbers(count);
    std::vector<float> sums = small_numbers(batches * slots * width);
    const auto out = on(sums);
    ASSERT_TRUE(
        is_ok(settle(scatter_add(context(), view(out.data(), {batches, slots, width}),
                                 view(on(index).data(), {batches, updates, width}),
                                 view(on(src).data(), {batches, updates, width}), options(1)))));
    for (std::int64_t i = 0; i < count; ++i) {
      if (index[i] != slots)
        sums[(i / (updates * width) * slots + index[i]) * width + i % width] += src[i];
    }
    EXPECT_EQ(out.to_host(), sums) << batches << " x " << updates << " x " << width;
  }
}

TEST_P(FamilyScale, ColumnsIntoRows) {
  constexpr std::int64_t kUpdates = 1'301;
  constexpr std::int64_t kWidth = 77;
  constexpr std::int64_t kSlots = 90;
  const Longs index = support::make_index(Law::zipf, kUpdates, kSlots, 6);
  const std::vector<float> src = small_numbers(kUpdates * kWidth);
  std::vector<float> sums(kSlots * kWidth);
  const auto out = on(sums);
  ASSERT_TRUE(is_ok(
      settle(scatter_add(context(), view(out.data(), {kSlots, kWidth}), on(index),
                         view(on(src).data(), {kUpdates, kWidth}, {1, kUpdates}), options()))));
  for (std::int64_t i = 0; i < kUpdates * kWidth; ++i)
    sums[index[i % kUpdates] * kWidth + i / kUpdates] += src[i];
  EXPECT_EQ(out.to_host(), sums);
}

// A GPU marks contended cells with signalling NaNs. One in the data must not pass for such a mark.
TEST_P(FamilyScale, SignallingNansStayInTheirSlots) {
  constexpr std::int64_t kSlots = 4'096;
  const Longs index = support::make_index(Law::zipf, 1'000'000, kSlots, 9);
  const auto is_poisoned = [](std::int64_t slot) { return slot % 3 == 0; };
  const auto expect_nans = [&](auto one, auto infinity_bits) {
    using T = decltype(one);
    std::vector<T> src(index.size(), one);
    std::vector<T> counts(kSlots);
    for (std::size_t i = 0; i < index.size(); ++i) {
      counts[index[i]] += one;
      if (is_poisoned(index[i]))
        src[i] = detail::bit_cast<T>(decltype(infinity_bits)(infinity_bits + 1 + i % 2'048));
    }
    const auto out = on(std::vector<T>(kSlots));
    ASSERT_TRUE(is_ok(settle(scatter_add(context(), out, on(index), on(src), options()))));
    const std::vector<T> got = out.to_host();
    for (std::int64_t slot = 0; slot < kSlots; ++slot) {
      ASSERT_TRUE(is_poisoned(slot) ? std::isnan(got[slot]) : got[slot] == counts[slot]) << slot;
    }
  };
  expect_nans(1.0F, detail::to_bits(HUGE_VALF));
  expect_nans(1.0, detail::to_bits(HUGE_VAL));
}

using MessageScale = FamilyScale;
INSTANTIATE_TEST_SUITE_P(Cpu, MessageScale,
                         with_strategies({devices().front()},
                                         {Strategy::direct, Strategy::grouped}),
                         JoinedName());

// Most blocks of each index are all in range, and a few have an entry that goes nowhere.
TEST_P(MessageScale, BlocksOfWeightedMessages) {
  constexpr std::int64_t kUpdates = 40'003;
  constexpr std::int64_t kNodes = 3'000;
  constexpr std::int64_t kWidth = 5;
  Longs index = support::make_index(Law::zipf, kUpdates, kNodes, 1);
  Longs sources = support::make_index(Law::uniform, kUpdates, kNodes, 2);
  index[22'222] = index[39'000] = kNodes;
  sources[5] = sources[31'111] = -1;
  const std::vector<float> src = small_numbers(kNodes * kWidth);
  const std::vector<float> weights = small_numbers(kUpdates);
  std::vector<float> sums = small_numbers(kNodes * kWidth);
  const auto out = on(sums);
  const auto pass_messages = [&](Bounds bounds) {
    return gather_scatter(context(), view(out.data(), {kNodes, kWidth}), index,
                          view(src.data(), {kNodes, kWidth}), {sources, weights}, Reduce::sum,
                          {0, bounds, false, parameter<Strategy>()});
  };
  EXPECT_TRUE(is_error(pass_messages(Bounds::error), Status::Code::out_of_range, "index[22222]"));
  ASSERT_TRUE(is_ok(pass_messages(Bounds::drop)));

  for (std::int64_t e = 0; e < kUpdates; ++e) {
    if (index[e] == kNodes || sources[e] < 0) continue;
    for (std::int64_t i = 0; i < kWidth; ++i)
      sums[index[e] * kWidth + i] += weights[e] * src[sources[e] * kWidth + i];
  }
  EXPECT_EQ(out.to_host(), sums);
}

using SoftmaxScale = OnBackends<>;
INSTANTIATE_TEST_SUITE_P(All, SoftmaxScale, testing::Combine(testing::ValuesIn(with_fused_ops())),
                         JoinedName());

// Rising values move each slot's maximum at every update.
TEST_P(SoftmaxScale, LongRunsOfRisingValues) {
  constexpr std::int64_t kUpdates = 50'001;
  constexpr std::int64_t kSlots = 700;
  for (const auto& [width, law] : {std::pair{4, Law::zipf}, {3, Law::sorted}}) {
    const Longs index = support::make_index(law, kUpdates, kSlots, 4);
    std::vector<float> src(kUpdates * width);
    std::vector<double> sums(kSlots * width);
    const auto sum_of = [&, width = width](std::size_t i) -> double& {
      return sums[index[i / width] * width + i % width];
    };
    for (std::size_t i = 0; i < src.size(); ++i) {
      src[i] = 100 + 30 * static_cast<float>(i) / static_cast<float>(src.size());
      sum_of(i) += std::exp(double{src[i]});
    }
    const auto out = on(src);
    ASSERT_TRUE(
        is_ok(settle(scatter_softmax(context(), view(out.data(), {kUpdates, width}), on(index),
                                     view(on(src).data(), {kUpdates, width}), kSlots))));
    const std::vector<float> got = out.to_host();
    for (std::size_t i = 0; i < src.size(); ++i)
      ASSERT_NEAR(got[i] * sum_of(i) / std::exp(double{src[i]}), 1, 2e-5) << i;
  }
}

}  // namespace
}  // namespace strew::test
