// The search among listed edges, the range of the samples, and coordinates given as columns, on
// every vector width.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>
#include <type_traits>
#include <vector>

#include "strew/tests/support/backends.h"
#include "strew/tests/support/random.h"

namespace strew::test {
namespace {

using Counts = std::vector<std::int64_t>;

// With flow: 0 below the edges, and one more than the bins above them.
template <class Edge, class Sample>
std::int64_t place_of(const std::vector<Edge>& edges, Sample sample) {
  using Both = std::common_type_t<Edge, Sample>;
  const auto above =
      std::upper_bound(edges.begin(), edges.end(), sample, [](Both a, Both b) { return a < b; });
  return (above - edges.begin()) - (Both(sample) == Both(edges.back()) ? 1 : 0);
}

class ListedEdges : public OnBackends<> {
 protected:
  double uniform() { return static_cast<double>(random_.below(1 << 30)) / (1 << 30); }

  template <class Edge>
  std::vector<Edge> any_edges(int kind) {
    constexpr bool kIsFloat = std::is_floating_point_v<Edge>;
    using Limits = std::numeric_limits<Edge>;
    std::vector<Edge> edges(2 + random_.below(random_.among<std::int64_t>({3, 200, 9'000})));
    for (Edge& edge : edges) {
      const double kinds[] = {1e4 * (uniform() - 0.5), std::exp(40 * uniform()),
                              std::floor(5 * uniform()), 0x1p60 + 4096 * uniform(),
                              1e-42 * uniform()};
      edge = static_cast<Edge>(kinds[kind % 5]);
    }
    if (random_.one_in(3)) edges.front() = kIsFloat ? -Limits::infinity() : Limits::min() + 1;
    if (random_.one_in(3)) edges.back() = kIsFloat ? Limits::infinity() : Limits::max() - 1;
    if (kIsFloat && random_.one_in(4)) edges.insert(edges.end(), {Limits::lowest(), Limits::max()});
    std::sort(edges.begin(), edges.end());
    return edges;
  }

  // They lie on the edges or just beside them.
  template <class Sample, class Edge>
  std::vector<Sample> samples_near(const std::vector<Edge>& edges, std::int64_t count) {
    std::vector<Sample> samples(count);
    for (Sample& sample : samples) {
      sample = static_cast<Sample>(edges[random_.below(static_cast<std::int64_t>(edges.size()))]);
      if constexpr (std::is_integral_v<Sample>) {
        sample += random_.below(3) - 1;
      } else if (!random_.one_in(3)) {
        sample = std::nextafter(sample, random_.among<Sample>({INFINITY, -INFINITY, 0, NAN}));
      }
    }
    return samples;
  }

  template <class Sample, class Edge>
  void expect_a_plain_search() {
    for (int trial = 0; trial < 15; ++trial) {
      const std::vector<Edge> edges = any_edges<Edge>(trial);
      const auto samples = samples_near<Sample>(edges, random_.among<std::int64_t>({5, 20'011}));
      Counts expected(edges.size() + 1);
      const auto counts = on(expected);
      HistogramOptions options;
      options.flow = true;
      ASSERT_TRUE(is_ok(settle(histogram(context(), counts, on(samples), on(edges), options))));
      for (const Sample sample : samples) {
        if (!std::isnan(sample)) ++expected[place_of(edges, sample)];
      }
      ASSERT_EQ(counts.to_host(), expected) << "trial " << trial;
    }
  }

  template <class Sample>
  void expect_the_range() {
    for (const std::int64_t count : {2, 37, 30'011}) {
      std::vector<Sample> samples(count, Sample(2));
      const std::int64_t at = random_.below(count);
      samples[at] = Sample(-3);
      samples[(at + 1 + random_.below(count - 1)) % count] = Sample(5);
      const support::Array<double> edges(device(), 3);
      ASSERT_TRUE(is_ok(settle(histogram_edges(context(), edges, on(samples)))));
      EXPECT_EQ(edges.to_host(), (std::vector<double>{-3, 1, 5}));
      if constexpr (!std::is_integral_v<Sample>) {
        for (const float nan : {NAN, -NAN}) {
          samples[at] = Sample(nan);
          EXPECT_TRUE(is_error(settle(histogram_edges(context(), edges, on(samples))),
                               Status::Code::invalid_argument, "range is not finite"));
        }
      }
    }
  }

  Random random_{7};
};
INSTANTIATE_TEST_SUITE_P(All, ListedEdges, testing::Combine(testing::ValuesIn(all_backends())),
                         JoinedName());

TEST_P(ListedEdges, BinsAreThoseOfAPlainSearch) {
  expect_a_plain_search<float, float>();
  expect_a_plain_search<float, double>();
  expect_a_plain_search<double, float>();
  expect_a_plain_search<double, double>();
  expect_a_plain_search<double, std::int64_t>();
  expect_a_plain_search<std::int64_t, std::int64_t>();
}

TEST_P(ListedEdges, AnAutomaticRangeFindsBothEndsAndAnyNan) {
  expect_the_range<float>();
  expect_the_range<double>();
  expect_the_range<bf16>();
  expect_the_range<std::int16_t>();
}

TEST_P(ListedEdges, ColumnsMayDifferInDtype) {
  constexpr std::int64_t kPoints = 9'001;
  const std::vector<float> edges{-1, 0.5, 0.75, 9};
  const std::vector<float> xs = samples_near<float>(edges, kPoints);
  std::vector<std::int16_t> ys(kPoints);
  for (std::int16_t& y : ys) y = static_cast<std::int16_t>(random_.below(14) - 2);
  const std::vector<float> weights = whole_numbers(random_, kPoints);
  std::vector<double> expected(15);
  const auto sums = on(expected);
  const auto stored = std::make_tuple(on(xs), on(ys), on(edges), on(weights));
  const auto& [x, y, listed, weighing] = stored;
  HistogramOptions options;
  options.weights = weighing;
  const auto call =
      [&, bins = std::vector<Bins>{listed, {0, 10}}](const std::vector<ConstView>& columns) {
        return settle(
            histogramdd_columns(context(), view(sums.data(), {3, 5}), columns, bins, options));
      };
  ASSERT_TRUE(is_ok(call({x, y})));
  for (std::int64_t i = 0; i < kPoints; ++i) {
    if (xs[i] >= -1 && xs[i] <= 9 && ys[i] >= 0 && ys[i] <= 10)
      expected[(place_of(edges, xs[i]) - 1) * 5 + std::min(ys[i] / 2, 4)] += weights[i];
  }
  EXPECT_EQ(sums.to_host(), expected);

  EXPECT_TRUE(is_error(call({x}), Status::Code::invalid_argument, "a column for each"));
  EXPECT_TRUE(is_error(call({x, listed}), Status::Code::invalid_argument, "as long as"));
}

}  // namespace
}  // namespace strew::test
