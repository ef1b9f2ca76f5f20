// Explicit edges, weights, flow bins, batches, several dimensions, automatic ranges and densities.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <list>
#include <vector>

#include "strew/tests/support/reference_histogram.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using support::Array;

class HistogramOptionsTest : public OnBackends<DType, Strategy> {
 protected:
  std::int64_t below(std::int64_t limit) { return random_.below(limit); }

  Tensor random_tensor(DType dtype, const Sizes& shape, bool is_input, bool with_nan = false) {
    Tensor tensor = random_layout(random_, dtype, shape, is_input);
    const bool has_nan = with_nan && format_of(dtype).is_float();
    tensor.fill([&] { return has_nan && below(20) == 0 ? NAN : below(56) / 4.0L; });
    return tensor;
  }

  // Even ones have a step that is exact, so that plain arithmetic gives their edges.
  Bins random_bins(Values& edges) {
    const std::int64_t count = 1 + below(6);
    for (std::int64_t k = 0; k <= count; ++k) edges.push_back(2 + 1.5L * k);
    if (below(2) == 0) return {2, static_cast<double>(edges.back())};
    constexpr DType kDtypes[] = {DType::f64, DType::f32, DType::i32};
    Tensor tensor = random_tensor(kDtypes[below(3)], {count + 1}, false);
    edges = tensor.values();
    std::sort(edges.begin(), edges.end());
    tensor.fill([next = edges.begin()]() mutable { return *next++; });
    return kept_.emplace_back(device(), tensor).view();
  }

 private:
  Random random_{2026};
  std::list<DeviceTensor> kept_;
};
INSTANTIATE_TEST_SUITE_P(
    All, HistogramOptionsTest,
    with_strategies<DType>(devices(), {Strategy::automatic, Strategy::direct, Strategy::privatized},
                           {DType::f64, DType::f32, DType::bf16, DType::f8e4m3fnuz, DType::i64,
                            DType::i16, DType::u8}),
    JoinedName());

TEST_P(HistogramOptionsTest, AnyOptions) {
  for (int trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const std::int64_t axes = trial % 3 == 0 ? 1 + below(3) : 0;  // Of points; 0 for plain samples.
    const Sizes each = axes != 0 ? Sizes{below(200)} : Sizes{1 + below(3), below(60), 1 + below(3)};
    Sizes sample_shape = each;
    if (axes != 0) sample_shape.push_back(axes);
    HistogramOptions options{parameter<Strategy>(), nullptr, {}, below(2) == 0};
    Sizes shape;
    if (axes == 0 && below(2) == 0) {
      options.axis = static_cast<int>(below(3));
      shape = each;
      shape.erase(shape.begin() + *options.axis);
    }
    std::vector<Values> edges(std::max<std::int64_t>(axes, 1));
    std::vector<Bins> bins;
    for (Values& axis : edges) {
      bins.push_back(random_bins(axis));
      shape.push_back(static_cast<std::int64_t>(axis.size()) + (options.flow ? 1 : -1));
    }
    const std::int64_t per_sample = below(3);  // Weights: none, one, or an axis of two.
    Sizes weight_shape = each;
    if (per_sample == 2) weight_shape.push_back(2), shape.push_back(2);
    const bool integers = per_sample == 0 || below(2) == 0;
    const Tensor samples = random_tensor(parameter<DType>(), sample_shape, true, /*with_nan=*/true);
    const Tensor weights = random_tensor(integers ? DType::i32 : DType::f16, weight_shape, true);
    const Tensor counts = random_tensor(integers ? DType::i64 : DType::f32, shape, false);

    const DeviceTensor on[] = {{device(), counts}, {device(), samples}, {device(), weights}};
    if (per_sample != 0) options.weights = on[2].view();
    ASSERT_TRUE(is_ok(
        settle(axes != 0 ? histogramdd(context(), on[0].view(), on[1].view(), bins, options)
                         : histogram(context(), on[0].view(), on[1].view(), bins[0], options))));

    const Tensor expected = reference_histogram(counts, samples, each, edges, weights, options);
    ASSERT_TRUE(same_result(on[0].to_host(), expected, counts));
  }
}

class Edges : public OnBackends<> {
 protected:
  template <class Edge, class T>
  [[nodiscard]] std::vector<Edge> automatic(const std::vector<T>& samples, std::size_t bins) const {
    const Array<Edge> edges(device(), bins + 1);
    EXPECT_TRUE(is_ok(settle(histogram_edges(context(), edges, on(samples)))));
    return edges.to_host();
  }
};
INSTANTIATE_TEST_SUITE_P(All, Edges, testing::Combine(testing::ValuesIn(devices())), JoinedName());

TEST_P(Edges, AutomaticOnesAreComputedInTheSamplesType) {
  std::vector<float> samples(10000, 0.3F);
  samples[4097] = 0.1F;
  samples.back() = 0.7F;
  const std::vector<float> edges = automatic<float>(samples, 1000);
  const float step = (0.7F - 0.1F) / 1000;
  for (int k = 0; k < 1000; ++k) ASSERT_EQ(edges[k], static_cast<float>(k) * step + 0.1F);
  EXPECT_EQ(edges.back(), 0.7F);
  EXPECT_EQ(automatic<double>(std::vector<std::int8_t>{-128, 127}, 2),
            (std::vector<double>{-128, -0.5, 127}));
  EXPECT_EQ(automatic<double>(std::vector<double>{3, 3}, 1), (std::vector<double>{2.5, 3.5}));
  EXPECT_EQ(automatic<float>(std::vector<float>{}, 2), (std::vector<float>{0, 0.5, 1}));
  EXPECT_EQ(automatic<float>(std::vector<float>{}, 10)[9], 0.9F);  // Not 9 * 0.1F.
  const std::vector<f16> halves = automatic<f16>(std::vector<f16>{f16(0), f16(1)}, 10);
  EXPECT_EQ(static_cast<float>(halves[3]), 0.2998046875F);  // 0.3 itself rounds to 0.30005.
}

TEST_P(Edges, ThoseOfPointsIgnoreTheirDtype) {
  const auto point = on<float>({0.7F});
  const auto bin_of = [&](BinRange range) {
    const auto counts = on(Sizes(10));
    EXPECT_TRUE(is_ok(settle(histogramdd(context(), counts, view(point.data(), {1, 1}), {range}))));
    const Sizes got = counts.to_host();
    return std::find(got.begin(), got.end(), 1) - got.begin();
  };
  EXPECT_EQ(bin_of({0, 1}), 6);
  EXPECT_EQ(bin_of({0, 1, DType::f32}), 7);
}

TEST_P(Edges, ThoseOfARangeAreComputedInF64) {
  const Array<float> edges(device(), 1001);
  ASSERT_TRUE(is_ok(settle(histogram_edges(context(), edges, BinRange{0.1, 0.7}))));
  const std::vector<float> got = edges.to_host();
  for (int k = 0; k < 1000; ++k)
    ASSERT_EQ(got[k], static_cast<float>(k * ((0.7 - 0.1) / 1000) + 0.1));
  EXPECT_EQ(got.back(), 0.7F);
}

TEST_P(Edges, BadOnesAreErrors) {
  const auto refuses = [&](const Status& status, const char* text) {
    return is_error(settle(status), Status::Code::invalid_argument, text);
  };
  const auto counts = on(Sizes(2));
  const Array<float> edges(device(), 5);
  for (const float bad : {NAN, HUGE_VALF}) {
    EXPECT_TRUE(
        refuses(histogram_edges(context(), edges, on<float>({1, bad})), "range is not finite"));
  }
  EXPECT_TRUE(
      refuses(histogram_edges(context(), edges, on<float>({1, 1 + 0x1p-23F})), "too narrow"));
  for (const float bad : {NAN, 0.5F}) {
    EXPECT_TRUE(refuses(histogram(context(), counts, on<float>({1}), on<float>({0, 1, bad})),
                        "edges[2] is below"));
  }
}

TEST_P(Edges, IntegersAreComparedExactly) {
  constexpr std::int64_t kBig = std::int64_t{1} << 60;
  const auto counts = on(Sizes(2));
  ASSERT_TRUE(is_ok(
      settle(histogram(context(), counts, on(Sizes{kBig - 1, kBig, kBig + 1, kBig + 2, kBig + 3}),
                       on(Sizes{kBig, kBig + 1, kBig + 2})))));
  EXPECT_EQ(counts.to_host(), (Sizes{1, 2}));

  constexpr std::uint64_t kHalf = std::uint64_t{1} << 63;
  const auto unsigned_ones = on<std::uint64_t>({kHalf - 1, kHalf, kHalf + 1});
  ASSERT_TRUE(is_ok(settle(histogram(context(), counts, unsigned_ones, unsigned_ones))));
  EXPECT_EQ(counts.to_host(), (Sizes{2, 4}));
}

// As in NumPy, the sample is not rounded to the edges' type.
TEST_P(Edges, AWiderSampleIsComparedExactly) {
  const auto counts = on(Sizes(2));
  ASSERT_TRUE(
      is_ok(settle(histogram(context(), counts, on<double>({0.1}), on<float>({0, 0.1F, 1})))));
  EXPECT_EQ(counts.to_host(), (Sizes{1, 0}));
}

TEST_P(Edges, InfiniteOnesWork) {
  const auto counts = on(Sizes(2));
  ASSERT_TRUE(
      is_ok(settle(histogram(context(), counts, on<float>({-HUGE_VALF, -1, 0, 5, HUGE_VALF}),
                             on<float>({-HUGE_VALF, 0, HUGE_VALF})))));
  EXPECT_EQ(counts.to_host(), (Sizes{2, 3}));
}

TEST_P(Edges, PlacesAreWhereSamplesWouldBeCounted) {
  const auto samples = on<float>({-1, 0, 1, 5, NAN, 6});
  const auto edges = on<float>({0, 1, 5});
  const Array<std::int32_t> places(device(), 6);
  ASSERT_TRUE(is_ok(settle(histogram_places(context(), places, samples, {edges}, {2}))));
  EXPECT_EQ(places.to_host(), (std::vector<std::int32_t>{2, 0, 1, 1, 2, 2}));
  HistogramOptions options;
  options.flow = true;
  ASSERT_TRUE(is_ok(settle(histogram_places(context(), places, samples, {edges}, {2}, options))));
  EXPECT_EQ(places.to_host(), (std::vector<std::int32_t>{0, 1, 2, 2, 4, 3}));
}

TEST_P(Edges, DensitiesIntegrateToOne) {
  const auto counts = on(Sizes{1, 3, 0, 4, 2, 2, 2, 10});
  const auto edges = on<float>({0, 1, 5});
  const Array<double> out(device(), 8);
  ASSERT_TRUE(is_ok(settle(histogram_density(context(), view(out.data(), {2, 2, 2}),
                                             view(counts.data(), {2, 2, 2}), {{0, 1}, edges}))));
  EXPECT_EQ(out.to_host(),
            (std::vector<double>{0.25, 0.1875, 0, 0.25, 0.25, 0.0625, 0.25, 0.3125}));
}

TEST_P(Edges, CountsAreNarrowedOnlyIfTheyFit) {
  const Array<std::int32_t> out(device(), 2);
  ASSERT_TRUE(is_ok(settle(narrow_counts(context(), out, on(Sizes{-1, INT32_MAX})))));
  EXPECT_EQ(out.to_host(), (std::vector<std::int32_t>{-1, INT32_MAX}));
  const auto too_many = on(Sizes{0, std::int64_t{1} << 31});
  EXPECT_TRUE(is_error(settle(narrow_counts(context(), out, too_many)),
                       Status::Code::invalid_argument, "element 1 of the result is 2147483648"));
}

TEST_P(Edges, WeightedBincount) {
  const auto index = on(Sizes{1, 1, 5});
  const auto sums = on(std::vector<float>(4));
  const auto weights = on<bf16>({bf16(256), bf16(2), bf16(1), bf16(3), bf16(9), bf16(9)});
  ASSERT_TRUE(is_ok(bincount(context(), view(sums.data(), {2, 2}), index,
                             {Bounds::drop, {}, nullptr, view(weights.data(), {3, 2})})));
  const auto totals = on(Sizes(2));
  ASSERT_TRUE(is_ok(settle(bincount(
      context(), totals, index, {Bounds::clip, {}, nullptr, on<std::int8_t>({100, 100, 100})}))));
  EXPECT_EQ(sums.to_host(), (std::vector<float>{0, 0, 257, 5}));
  EXPECT_EQ(totals.to_host(), (Sizes{0, 300}));
}

}  // namespace
}  // namespace strew::test
