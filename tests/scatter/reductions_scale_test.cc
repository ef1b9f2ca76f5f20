// Positions, layouts and special values, on inputs whose segments cross blocks and whose cells are
// contended.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "strew/bench/support/index_laws.h"
#include "strew/tests/support/backends.h"
#include "strew/tests/support/random.h"

namespace strew::test {
namespace {

using support::Law;
using Longs = std::vector<std::int64_t>;

class ReductionScale : public OnBackends<Strategy> {
 protected:
  [[nodiscard]] ScatterOptions options(int dim = 0) const {
    return {dim, Bounds::drop, false, parameter<Strategy>()};
  }

  std::vector<float> small_numbers(std::int64_t count) { return whole_numbers(random_, count); }

  struct Sizing {
    std::int64_t updates, width, slots;
    bool by_element = false;
    Law law = Law::zipf;
  };

  template <class T>
  void expect_positions(Reduce reduce, Sizing shape) {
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
  Random random_{8};
};
INSTANTIATE_TEST_SUITE_P(All, ReductionScale,
                         with_strategies(devices(), {Strategy::automatic, Strategy::direct,
                                                     Strategy::privatized, Strategy::grouped,
                                                     Strategy::partitioned}),
                         JoinedName());

TEST_P(ReductionScale, PositionsAreTheLowestAmongTies) {
  expect_positions<float>(Reduce::max, {60'001, 8, 9'000});
  expect_positions<float>(Reduce::min, {60'001, 5, 9'000});
  expect_positions<float>(Reduce::max, {300'007, 1, 100});
  expect_positions<std::int32_t>(Reduce::min, {200'003, 2, 70'000});
  expect_positions<bf16>(Reduce::max, {60'001, 3, 9'000});
  expect_positions<double>(Reduce::min, {60'001, 1, 9'000});
  expect_positions<float>(Reduce::min, {5'003, 3, 40});
}

TEST_P(ReductionScale, PositionsOfWideRowsThatReceiveNothing) {
  expect_positions<float>(Reduce::max, {601, 520, 700});
  expect_positions<bf16>(Reduce::min, {601, 37, 700});
}

// A GPU's threads take many rounds of these, and its runs cross many blocks.
TEST_P(ReductionScale, PositionsAmongManyUpdates) {
  expect_positions<float>(Reduce::max, {2'000'003, 2, 60'000, false, Law::uniform});
  expect_positions<float>(Reduce::min, {1'500'007, 3, 5'000, false, Law::runs});
  expect_positions<float>(Reduce::max, {20'011, 128, 3, false, Law::sorted});
}

TEST_P(ReductionScale, PositionsWithAnIndexForEachElement) {
  expect_positions<float>(Reduce::max, {3'001, 200, 50, /*by_element=*/true});
  expect_positions<bf16>(Reduce::min, {701, 70, 5'000, /*by_element=*/true});
}

TEST_P(ReductionScale, AnIndexForEachElement) {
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

TEST_P(ReductionScale, ColumnsIntoRows) {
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
TEST_P(ReductionScale, SignallingNansStayInTheirSlots) {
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

}  // namespace
}  // namespace strew::test
