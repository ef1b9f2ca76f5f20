// Small cases with known results, each for a kind of fault that scatter libraries have had.
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <cstdint>
#include <thread>
#include <vector>

#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using support::Array;
using Values = std::vector<long double>;

class Cases : public OnBackends<Strategy> {
 protected:
  // Sends every value to the middle of three slots, with no `out`.
  [[nodiscard]] Values into_one(DType dtype, const Values& values, Reduce reduce,
                                ScatterOptions options = {}) const {
    const DeviceTensor out(device(), Tensor::of(dtype, {9, 9, 9}));
    options.strategy = parameter<Strategy>();
    if (!options.fill) options.fill = 0;
    EXPECT_TRUE(is_ok(settle(strew::scatter(
        context(), out.view(), on(Sizes(values.size(), 1)),
        DeviceTensor(device(), Tensor::of(dtype, values)).view(), reduce, options))));
    return out.to_host().values();
  }
};
INSTANTIATE_TEST_SUITE_P(All, Cases, with_strategies(devices(), every_strategy()), JoinedName());

TEST_P(Cases, MeansCountInIntegers) {
  EXPECT_EQ(into_one(DType::bf16, Values(1000, 3), Reduce::mean), (Values{0, 3, 0}));
  EXPECT_EQ(into_one(DType::i8, {-128, -128, -127}, Reduce::mean), (Values{0, -128, 0}));
}

TEST_P(Cases, FillTakesNoPart) {
  EXPECT_EQ(into_one(DType::f32, {-3, -5}, Reduce::max), (Values{0, -3, 0}));
  EXPECT_EQ(into_one(DType::f16, {-HUGE_VALL, -HUGE_VALL}, Reduce::max),
            (Values{0, -HUGE_VALL, 0}));
  ScatterOptions options;
  options.fill = Fill::identity();
  EXPECT_EQ(into_one(DType::f8e4m3, {2}, Reduce::min, options), (Values{448, 2, 448}));
}

TEST_P(Cases, NanWinsOrIsSkipped) {
  ScatterOptions skip;
  skip.nan = Nan::skip;
  for (const Values& values : {Values{NAN, 1}, Values{1, NAN}}) {
    EXPECT_TRUE(std::isnan(into_one(DType::f32, values, Reduce::max)[1]));
    EXPECT_EQ(into_one(DType::f32, values, Reduce::max, skip)[1], 1);
    EXPECT_EQ(into_one(DType::f32, values, Reduce::mean, skip)[1], 1);
  }
}

TEST_P(Cases, SaturationKeepsSumsFinite) {
  ScatterOptions options;
  EXPECT_TRUE(std::isnan(into_one(DType::f8e4m3, {448, 448}, Reduce::sum, options)[1]));
  options.saturate = true;
  EXPECT_EQ(into_one(DType::f8e4m3, {448, 448}, Reduce::sum, options)[1], 448);
}

TEST_P(Cases, TheLowestPositionWinsATie) {
  const Array<std::int64_t> positions(device(), 3);
  ScatterOptions options;
  options.positions = positions;
  EXPECT_EQ(into_one(DType::f32, Values(50000, 7), Reduce::max, options)[1], 7);
  EXPECT_EQ(positions.to_host(), (Sizes{-1, 0, -1}));
  EXPECT_TRUE(std::isnan(into_one(DType::f32, {-0.0L, 5, NAN, NAN}, Reduce::min, options)[1]));
  EXPECT_EQ(positions.to_host()[1], 2);
}

using Forms = Cases;
INSTANTIATE_TEST_SUITE_P(All, Forms, with_strategies(devices(), {Strategy::automatic}),
                         JoinedName());

TEST_P(Forms, ComplexNumbers) {
  using Numbers = std::vector<std::complex<float>>;
  const auto out = on(Numbers{{1, 1}, {2, 2}});
  const auto src = on(Numbers{{1, -2}, {4, 8}});
  ASSERT_TRUE(is_ok(scatter_add(context(), out, on(Sizes{1, 1}), src)));
  ASSERT_TRUE(is_ok(settle(gather(context(), src, on(Sizes{1, 0}), out))));
  EXPECT_EQ(src.to_host(), (Numbers{{7, 8}, {1, 1}}));
  EXPECT_TRUE(is_error(scatter_max(context(), out, on(Sizes{1, 1}), src),
                       Status::Code::invalid_argument, "complex numbers take"));
}

// An element-wise index would be flattened, and the segmented strategy would find that unsorted.
TEST_P(Forms, ABroadcastIndexIsOneLine) {
  if (!parameter<Backend>().has(Strategy::segmented)) GTEST_SKIP() << "it has one strategy";
  const auto out = on(std::vector<float>(4));
  const auto index = on(Sizes{0, 1, 1});
  const auto src = on(std::vector<float>{1, 2, 3, 4, 5, 6});
  for (const View& form : {view(index.data(), {3, 2}, {1, 0}), view(index.data(), {3, 1})}) {
    EXPECT_TRUE(is_ok(
        settle(scatter_add(context(), view(out.data(), {2, 2}), form, view(src.data(), {3, 2}),
                           {0, Bounds::error, true, Strategy::segmented}))));
  }
  EXPECT_EQ(out.to_host(), (std::vector<float>{2, 4, 16, 20}));
}

TEST_P(Forms, BadEntriesAreNamed) {
  const auto out = on(std::vector<float>(4));
  const auto src = on(std::vector<float>{1, 2, 3, 4});
  const auto entries = on(Sizes{0, 1, 2, 0});
  const View square = view(out.data(), {2, 2});
  const auto is_bad = [&](const Status& status, const char* text) {
    return is_error(settle(status), Status::Code::out_of_range, text);
  };
  EXPECT_TRUE(is_bad(
      scatter_mean(context(), square, view(entries.data(), {2, 2}), view(src.data(), {2, 2})),
      "scatter_mean: index[2] is 2, which is out of range for size 2"));
  EXPECT_TRUE(
      is_bad(scatter_add(context(), square, Index::coordinates(view(entries.data(), {2, 2})),
                         view(src.data(), {2})),
             "index[2] is 2"));
  EXPECT_TRUE(
      is_bad(gather(context(), out, entries, view(src.data(), {2})), "gather: index[2] is 2"));
  EXPECT_TRUE(is_bad(Plan(context(), entries, 2).status(), "Plan: index[2] is 2"));
  if (parameter<Backend>().has(Strategy::grouped)) {
    EXPECT_TRUE(is_bad(gather_scatter(context(), out, entries, view(src.data(), {2}), {entries}),
                       "src_index[2] is 2"));
  }
  for (const Sizes& offsets : {Sizes{0, 3, 2}, {0, 0, 5}, {0, 0, -1}}) {
    EXPECT_TRUE(is_error(
        settle(scatter_add(context(), view(out.data(), {2}), Index::offsets(on(offsets)), src)),
        Status::Code::invalid_argument, "offsets[2] is"));
  }
  if (device().is_cpu()) {
    EXPECT_EQ(out.to_host(), std::vector<float>(4));
  }
}

TEST_P(Forms, APlanIsASnapshotThatThreadsShare) {
  constexpr std::int64_t kUpdates = 30000;
  const auto index = on(Sizes(kUpdates, 1));
  const Plan plan(context(), index, 2);
  index.assign(Sizes(kUpdates, 0));
  std::vector<std::thread> threads;
  for (const std::int64_t width : {1, 8, 33}) {
    threads.emplace_back([&, width] {
      const auto out = on(std::vector<float>(2 * width));
      const auto src = on(std::vector<float>(kUpdates * width, 1));
      EXPECT_TRUE(is_ok(settle(scatter_add(context(), view(out.data(), {2, width}), plan,
                                           view(src.data(), {kUpdates, width})))));
      std::vector<float> expected(width, 0);
      expected.resize(2 * width, kUpdates);
      EXPECT_EQ(out.to_host(), expected);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST_P(Forms, StatisticsAreStable) {
  const auto out = on(std::vector<float>(1));
  std::vector<float> values(20000);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = 1e6F + static_cast<float>(i % 2);
  const auto index = on(Sizes(values.size(), 0));
  const auto src = on(values);
  const Status status = settle(scatter_var(context(), out, index, src));
  if (!parameter<Backend>().has(Strategy::grouped)) {
    EXPECT_TRUE(is_error(status, Status::Code::unimplemented, "no fused ops"));
    return;
  }
  EXPECT_TRUE(is_ok(status));
  EXPECT_EQ(out.to_host()[0], 0.25F);
  EXPECT_TRUE(is_ok(settle(scatter_logsumexp(context(), out, index, src))));
  EXPECT_FLOAT_EQ(out.to_host()[0], 1e6 + std::log(10000 * (1 + std::exp(1))));

  constexpr int kCount = 1 << 20;
  std::vector<float> outlier(kCount);
  outlier[5] = 1001;
  EXPECT_TRUE(is_ok(settle(scatter_var(context(), out, on(Sizes(kCount, 0)), on(outlier)))));
  EXPECT_NEAR(out.to_host()[0], 1001.0 * 1001 / kCount, 1e-4);

  const std::vector<float> with_no_mean{1e7F, 1e7F + 1};
  EXPECT_TRUE(is_ok(settle(scatter_var(context(), out, on(Sizes{0, 0}), on(with_no_mean)))));
  EXPECT_EQ(out.to_host()[0], 0.25F);
}

TEST_P(Forms, ABadSourceDoesNotCount) {
  if (!parameter<Backend>().has(Strategy::grouped)) GTEST_SKIP() << "it has no fused ops";
  const auto out = on(std::vector<float>{7, 7});
  const auto sources = on(Sizes{0, 9, 9});
  ScatterOptions options;
  options.include_self = false;
  EXPECT_FALSE(settle(gather_scatter(context(), out, on(Sizes{0, 0, 1}), on(std::vector<float>{4}),
                                     {sources}, Reduce::mean, options))
                   .ok());
  EXPECT_EQ(out.to_host(), (std::vector<float>{device().is_cpu() ? 7.0F : 4.0F, 7}));
}

}  // namespace
}  // namespace strew::test
