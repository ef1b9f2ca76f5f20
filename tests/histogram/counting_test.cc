#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "strew/bench/support/index_laws.h"
#include "strew/tests/support/backends.h"
#include "strew/tests/support/reference_histogram.h"
#include "strew/tests/support/tensor.h"

namespace strew::test {
namespace {

using Counts = std::vector<long double>;

Values edges_for(DType samples, BinRange range, std::int64_t bins) {
  return reference_edges(range.low, range.high, bins, range.dtype.value_or(DType::f64),
                         range.edge_dtype.value_or(numpy_edge_dtype(samples, range.dtype)));
}

Counts reference_counts(const Tensor& samples, const Values& edges) {
  Counts counts(edges.size() - 1);
  for (std::int64_t i = 0; i < samples.size(); ++i) {
    const auto sample = static_cast<double>(samples.value(i));
    if (!(sample >= edges.front() && sample <= edges.back())) continue;
    ++counts[std::upper_bound(edges.begin(), edges.end() - 1, sample) - edges.begin() - 1];
  }
  return counts;
}

std::vector<Strategy> counting_strategies() {
  return {Strategy::automatic, Strategy::direct, Strategy::privatized, Strategy::partitioned};
}

// One-byte samples have too few patterns to partition.
Strategy for_samples(Strategy strategy, std::size_t bytes) {
  return bytes == 1 && strategy == Strategy::partitioned ? Strategy::automatic : strategy;
}

class Histogram : public OnBackends<DType, Strategy> {
 protected:
  [[nodiscard]] DType dtype() const { return parameter<DType>(); }
  [[nodiscard]] const NumberFormat& format() const { return format_of(dtype()); }

  [[nodiscard]] Tensor count(const Tensor& counts, const Tensor& samples, BinRange range) const {
    const DeviceTensor device_counts(device(), counts);
    const DeviceTensor device_samples(device(), samples);
    EXPECT_TRUE(
        is_ok(settle(histogram(context(), device_counts.view(), device_samples.view(), range,
                               {for_samples(parameter<Strategy>(), format().bytes)}))));
    return device_counts.to_host();
  }

  void expect_reference(const Tensor& samples, BinRange range, std::int64_t bins) const {
    Values edges = edges_for(dtype(), range, bins);
    // What float16 has too few values for is refused, and is then tested with wider edges.
    if (!are_usable(edges) && numpy_edge_dtype(dtype(), range.dtype) == DType::f16) {
      const DeviceTensor counts(device(), Tensor(DType::i64, {bins}));
      EXPECT_TRUE(is_error(
          histogram(context(), counts.view(), DeviceTensor(device(), samples).view(), range),
          Status::Code::invalid_argument, "f16"));
      range = {range.low, range.high, {}, DType::f32};
      edges = edges_for(dtype(), range, bins);
    }
    EXPECT_EQ(count({DType::i64, {bins}}, samples, range).storage(),
              Tensor::of(DType::i64, reference_counts(samples, edges)).storage())
        << bins << " bins over " << range.low << " to " << range.high;
  }

  // The nearest value to each of up to 500 edges, and its two neighbours.
  [[nodiscard]] Tensor beside_edges(BinRange range, std::int64_t bins) const {
    Values edges = edges_for(dtype(), range, bins);
    if (!are_usable(edges)) edges = edges_for(DType::f64, {range.low, range.high}, bins);
    const std::int64_t picks = std::min<std::int64_t>(bins, 500);
    Tensor samples(dtype(), {3 * (picks + 1)});
    for (std::int64_t i = 0; i < samples.size(); ++i) {
      samples.set_bits(i, format().encode(edges[i / 3 * bins / picks]) + i % 3 - 1);
    }
    return samples;
  }

  Tensor normal_samples(Tensor samples) {
    std::normal_distribution<double> normal(10, 8);
    samples.fill([&] { return normal(random_); });
    return samples;
  }

 private:
  std::mt19937_64 random_{2026};
};
INSTANTIATE_TEST_SUITE_P(All, Histogram,
                         with_strategies<DType>(all_backends(), counting_strategies(),
                                                {DType::f64, DType::f32, DType::f16, DType::bf16,
                                                 DType::f8e4m3, DType::f8e5m2, DType::i32,
                                                 DType::i64, DType::i8, DType::u8}),
                         JoinedName());

TEST_P(Histogram, RandomSamples) {
  const Tensor samples = normal_samples({dtype(), {10007}});
  for (const std::int64_t bins : {1, 7, 256, 20000, 70000})
    expect_reference(samples, {-3, 25}, bins);
}

TEST_P(Histogram, SamplesBesideEdges) {
  for (const BinRange range : {BinRange{0, 1}, {-0.1, 0.7}, {-100, 100}, {1e-3, 1e9}, {3, 3}}) {
    for (const std::int64_t bins : {3, 10, 1000, 32768}) {
      expect_reference(beside_edges(range, bins), range, bins);
    }
  }
}

// A quick estimate of the bins is given up where many samples lie beside edges. Here few do.
TEST_P(Histogram, RareSamplesBesideEdges) {
  constexpr std::int64_t kGap = 150;
  for (const BinRange range : {BinRange{-0.1, 0.7}, {-77.7, 0.3}, {100.1, 103}, {1e-3, 1e4}}) {
    for (const std::int64_t bins : {1, 7, 61}) {
      const Tensor beside = beside_edges(range, bins);
      Tensor samples(dtype(), {beside.size() * kGap});
      samples.fill([] { return 0; });
      for (std::int64_t i = 0; i < beside.size(); ++i) samples.set_bits(i * kGap, beside.bits(i));
      expect_reference(samples, range, bins);
    }
  }
}

TEST_P(Histogram, TheDtypeOfTheRangeIsHeeded) {
  constexpr std::int64_t kGap = 70;
  for (const DType ends : {DType::f64, DType::f32, DType::f16}) {
    for (const BinRange range : {BinRange{-0.1, 0.7, ends}, {-7.7, 90, ends}, {3, 3, ends}}) {
      for (const std::int64_t bins : {1, 10, 61, 400}) {
        const Tensor beside = beside_edges(range, bins);
        expect_reference(beside, range, bins);
        Tensor rare(dtype(), {beside.size() * kGap});
        for (std::int64_t i = 0; i < beside.size(); ++i) rare.set_bits(i * kGap, beside.bits(i));
        expect_reference(rare, range, bins);
      }
    }
  }
}

TEST_P(Histogram, EdgesAFewFloatsApart) {
  const double ulp = format().is_float() && format().bytes < 8 ? 0x1p-23 : 0x1p-52;
  for (const double ulps_per_bin : {1.0, 1.3, 2.1, 2.7, 17.0, 19.3, 40.0}) {
    // Across a power of two, where the spacing of floats changes.
    const BinRange range{1 - 60 * ulps_per_bin * ulp, 1 + 40 * ulps_per_bin * ulp};
    expect_reference(beside_edges(range, 100), range, 100);
  }
}

TEST_P(Histogram, SpecialValues) {
  const std::vector<std::uint64_t> specials = format().special_values();
  Tensor samples(dtype(), {200});
  for (std::int64_t i = 0; i < 200; ++i) samples.set_bits(i, specials[i % specials.size()]);
  for (const BinRange range : {BinRange{0, 3}, {-3, 0}, {-3e38, 3e38}, {-1e-38, 1e-38}}) {
    expect_reference(samples, range, 6);
  }
}

TEST_P(Histogram, EveryAlignmentAndShortLength) {
  for (const std::int64_t misalign : {0, 1, 3, 15}) {
    for (const std::int64_t size : {0, 1, 2, 15, 16, 17, 70}) {
      expect_reference(normal_samples({dtype(), {size}, {}, misalign}), {0, 20}, 5);
    }
  }
}

TEST_P(Histogram, AnyLayoutOfSamples) {
  for (const Sizes& strides : {Sizes{1, 30}, {45, 2}, {-20, 1}, {0, 1}}) {
    expect_reference(normal_samples({dtype(), {30, 20}, strides}), {0, 20}, 5);
  }
  expect_reference(normal_samples({dtype(), {}}), {-100, 100}, 5);
}

TEST_P(Histogram, AddsToStridedCounts) {
  for (const std::int64_t stride : {1, 3, -2}) {
    Tensor counts(DType::i64, {2}, {stride});
    counts.fill([] { return 0x1p40L; });
    EXPECT_EQ(count(counts, Tensor::of(dtype(), {0, 1, 2, 3}), {0, 2}).values(),
              (Counts{0x1p40L + 1, 0x1p40L + 2}));
  }
}

class Counting : public OnBackends<Strategy> {
 protected:
  Status count(const Tensor& index, Bounds bounds, Tensor& counts) const {
    const DeviceTensor device_counts(device(), counts);
    const DeviceTensor device_index(device(), index);
    Status status = settle(bincount(context(), device_counts.view(), device_index.view(),
                                    {bounds, parameter<Strategy>()}));
    counts = device_counts.to_host();
    return status;
  }

  template <class T>
  [[nodiscard]] Sizes histogram_of(const std::vector<T>& samples, BinRange range,
                                   std::size_t bins) const {
    const support::Array<std::int64_t> counts(device(), Sizes(bins));
    EXPECT_TRUE(is_ok(settle(histogram(context(), counts, support::Array<T>(device(), samples),
                                       range, {for_samples(parameter<Strategy>(), sizeof(T))}))));
    return counts.to_host();
  }
};
INSTANTIATE_TEST_SUITE_P(All, Counting, with_strategies(devices(), counting_strategies()),
                         JoinedName());

TEST_P(Counting, KnownHistograms) {
  EXPECT_EQ(histogram_of<float>({0, 0.5, 1}, {0, 1}, 2), (Sizes{1, 2}));
  EXPECT_EQ(histogram_of<std::int8_t>({-128, 127}, {-128, 127}, 3), (Sizes{1, 0, 1}));
  // NumPy's edge 3 is 0.30000000000000004 in f64, and rounds to 0.3F.
  EXPECT_EQ(histogram_of<double>({0.3}, {0, 1}, 10)[2], 1);
  EXPECT_EQ(histogram_of<float>({0.3F}, {0, 1}, 10)[3], 1);
  EXPECT_EQ(histogram_of<float>({1}, {1 + 1e-9, 2}, 1), Sizes{1});
  EXPECT_EQ(histogram_of<float>({1}, {1 + 1e-9, 2, DType::f64}, 1), Sizes{0});
  EXPECT_EQ(histogram_of<float>({0.7F}, {0, 1, DType::i64}, 10)[6], 1);
  EXPECT_EQ(histogram_of<f16>({f16(0), f16(0.1)}, {0, 1}, 10)[1], 1);
}

TEST_P(Counting, OneBinCountsPastTheReachOfF32) {
  constexpr std::size_t kSamples = (1 << 24) + 10;
  EXPECT_EQ(histogram_of(std::vector<float>(kSamples), {0, 1}, 2), (Sizes{16777226, 0}));
  EXPECT_EQ(histogram_of(std::vector<std::uint8_t>(kSamples), {0, 1}, 2), (Sizes{16777226, 0}));
}

TEST_P(Counting, BincountOfEveryLaw) {
  using support::Law;
  for (const Law law : {Law::uniform, Law::sorted, Law::zipf, Law::hot}) {
    for (const std::int64_t bins : {10, 70000}) {
      const Sizes index = support::make_index(law, 30011, bins, 3);
      Counts expected(bins);
      for (const std::int64_t bin : index) ++expected[bin];
      Tensor counts(DType::i64, {bins}, {law == Law::zipf ? 2 : 1});
      ASSERT_TRUE(is_ok(count(Tensor::index(index, bins == 10 ? DType::i32 : DType::i64),
                              Bounds::error, counts)));
      EXPECT_EQ(counts.values(), expected) << name_of(law);
    }
  }
}

TEST_P(Counting, BincountBounds) {
  const auto counts_with = [&](const Sizes& index, Bounds bounds) {
    Tensor counts(DType::i64, {3});
    EXPECT_TRUE(is_ok(count(Tensor::index(index), bounds, counts)));
    return counts.values();
  };
  EXPECT_EQ(counts_with({-1, 1, 3, 4}, Bounds::drop), (Counts{0, 1, 0}));
  EXPECT_EQ(counts_with({-1, 1, 3, 4}, Bounds::clip), (Counts{1, 1, 2}));
  EXPECT_EQ(counts_with({-1, 1, -3, 2}, Bounds::wrap), (Counts{1, 1, 2}));

  Tensor counts(DType::i64, {3});
  EXPECT_TRUE(is_error(count(Tensor::index({1, -1}), Bounds::error, counts),
                       Status::Code::out_of_range, "bincount: index[1] is -1"));
  EXPECT_EQ(counts.values(), (Counts{0, device().is_cpu() ? 0.0L : 1.0L, 0}));
}

}  // namespace
}  // namespace strew::test
