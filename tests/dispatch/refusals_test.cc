// Which forced strategies each back end takes, against the rules that docs/ops.md states.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "strew/tests/support/backends.h"
#include "strew/tests/support/dry_run.h"

namespace strew::test {
namespace {

constexpr std::int64_t kUpdates = 6;
constexpr std::int64_t kSlots = 4;

class Refusals : public OnBackends<Strategy> {
 protected:
  [[nodiscard]] Strategy strategy() const { return parameter<Strategy>(); }
  [[nodiscard]] ScatterOptions options(int dim = 0) const {
    return {dim, Bounds::error, false, strategy()};
  }
  [[nodiscard]] bool is_cpu() const {
    return parameter<Backend>().kind == support::Device::Kind::cpu;
  }
  [[nodiscard]] support::Array<float> floats(std::int64_t count) const {
    return on(std::vector<float>(count, 1));
  }
  [[nodiscard]] support::Array<std::int64_t> longs(std::int64_t count) const {
    return on(std::vector<std::int64_t>(count));
  }

  // The back end's answer and the call itself must both follow the rule.
  void expect_refused_by(const std::vector<Strategy>& refusing, const std::string& words,
                         const OpOnContext& call) const {
    const std::string refusal = refusal_of(context(), call);
    const Status status = settle(call(context()));
    if (std::find(refusing.begin(), refusing.end(), strategy()) == refusing.end()) {
      EXPECT_EQ(refusal, "");
      EXPECT_TRUE(is_ok(status));
    } else {
      EXPECT_NE(refusal.find(words), std::string::npos) << refusal;
      EXPECT_TRUE(is_error(status, Status::Code::unimplemented,
                           name_of(strategy()) + (" strategy " + refusal)));
    }
  }

  const std::vector<Strategy> by_segments{Strategy::segmented, Strategy::grouped};
  const std::vector<Strategy> by_tables{Strategy::direct, Strategy::privatized,
                                        Strategy::partitioned};
};
INSTANTIATE_TEST_SUITE_P(All, Refusals, with_strategies(with_fused_ops(), every_strategy()),
                         JoinedName());

TEST_P(Refusals, EveryStrategyTakesRows) {
  const auto index = longs(kUpdates);
  const auto src = floats(kUpdates * 3);
  const auto out = floats(kSlots * 3);
  for (const Reduce reduce :
       {Reduce::sum, Reduce::mul, Reduce::mean, Reduce::max, Reduce::assign}) {
    for (const bool exact : {false, reduce != Reduce::mul}) {
      ScatterOptions given = options();
      given.exact = exact;
      expect_refused_by({}, "", [&](const Context& on) {
        return scatter(on, view(out.data(), {kSlots, 3}), index, view(src.data(), {kUpdates, 3}),
                       reduce, given);
      });
    }
  }
}

TEST_P(Refusals, PartitionedTakesNoBatches) {
  const auto index = longs(kUpdates);
  const auto src = floats(2 * kUpdates);
  const auto out = floats(2 * kSlots);
  expect_refused_by({Strategy::partitioned}, "batches", [&](const Context& on) {
    return scatter_add(on, view(out.data(), {2, kSlots}), index, view(src.data(), {2, kUpdates}),
                       options(1));
  });
}

TEST_P(Refusals, CountsTakeNoSegments) {
  const auto index = longs(kUpdates);
  const auto counts = longs(kSlots);
  expect_refused_by(by_segments, "counts", [&](const Context& on) {
    return bincount(on, counts, index, {Bounds::error, strategy()});
  });
}

TEST_P(Refusals, PartitionedTakesNoOneByteSamples) {
  const auto samples = on(std::vector<std::uint8_t>(kUpdates));
  const auto counts = longs(kSlots);
  const char* const words = strategy() == Strategy::partitioned ? "one-byte samples" : "counts";
  expect_refused_by(
      {Strategy::segmented, Strategy::grouped, Strategy::partitioned}, words,
      [&](const Context& on) { return histogram(on, counts, samples, {0, 8}, {strategy()}); });
}

TEST_P(Refusals, PartialSumsTakeNoSegments) {
  const std::int64_t words = partial_words(DType::f32);
  const auto index = longs(kUpdates);
  const auto src = floats(kUpdates);
  const auto sums = longs(kSlots * words);
  expect_refused_by(by_segments, "partial sums", [&](const Context& on) {
    return partial_add(on, view(sums.data(), {kSlots, words}), index, src,
                       {0, Bounds::error, strategy()});
  });
}

TEST_P(Refusals, ExactProductsTakeOnlySegments) {
  const auto index = longs(kUpdates);
  const auto src = floats(kUpdates);
  const auto out = floats(kSlots);
  ScatterOptions exact = options();
  exact.exact = true;
  expect_refused_by(by_tables, "exact products",
                    [&](const Context& on) { return scatter_mul(on, out, index, src, exact); });
}

TEST_P(Refusals, SmallFusedOpsTakeSegmentsOwnersOrOnTheCpuTables) {
  const auto index = longs(kUpdates);
  const auto src = floats(kSlots);
  const auto out = floats(kSlots);
  for (const bool exact : {false, true}) {
    ScatterOptions given = options();
    given.exact = exact;
    std::vector<Strategy> refusing{Strategy::privatized, Strategy::partitioned};
    if (is_cpu()) refusing = exact ? by_tables : std::vector{Strategy::partitioned};
    expect_refused_by(refusing, "fused op", [&](const Context& on) {
      return gather_scatter(on, out, index, src, {index}, Reduce::sum, given);
    });
  }
}

}  // namespace
}  // namespace strew::test
