// The fused ops, on inputs whose segments cross blocks.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "strew/bench/support/index_laws.h"
#include "strew/tests/support/backends.h"
#include "strew/tests/support/random.h"

namespace strew::test {
namespace {

using support::Law;
using Longs = std::vector<std::int64_t>;

class MessageScale : public OnBackends<Strategy> {
 protected:
  std::vector<float> small_numbers(std::int64_t count) { return whole_numbers(random_, count); }

 private:
  Random random_{8};
};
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
TEST_P(SoftmaxScale, LongSegmentsOfRisingValues) {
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
