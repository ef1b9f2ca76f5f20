// The manual's C++, with the values that it speaks of. tests/compilers/test_manual.py sees that the
// two agree.
#include <gtest/gtest.h>

#include <Eigen/Core>
#include <cmath>
#include <cstdint>
#include <unsupported/Eigen/CXX11/Tensor>
#include <vector>

#include "strew/atomics/arg_extreme.h"
#include "strew/atomics/atomics.h"
#include "strew/ops/ops.h"

namespace {

struct MyHalf {
  std::uint16_t bits;
};

}  // namespace

template <>
struct strew::StoredAs<MyHalf> {
  using type = strew::f16;
};

namespace {

using Floats = std::vector<float>;
using Longs = std::vector<std::int64_t>;

// Assigning a status to this expects it to be ok.
struct Expectation {
  Expectation& operator=(const strew::Status& given) {
    EXPECT_TRUE(given.ok()) << given.message();
    return *this;
  }
};

class Manual : public testing::Test {
 protected:
  static constexpr std::int64_t slots = 2;
  const strew::Context context = strew::Context::cpu();
  const Longs index{1, 0, 1};
  Floats src{3, 10, 5};
  Floats out = Floats(slots);
  Expectation status;
};

TEST_F(Manual, Plans) {
  const strew::Plan plan(context, index, slots);
  status = strew::scatter_max(context, out, plan, src);
  EXPECT_EQ(out, (Floats{10, 5}));
}

TEST_F(Manual, FusedOps) {
  const Longs src_index{2, 2, 0};
  const Floats weights{1, 2, 3};
  Floats shares(3);
  Floats totals(2);
  Floats variances(2);
  status = strew::gather_scatter(context, out, index, src, {src_index, weights});
  status = strew::scatter_softmax(context, shares, index, src, slots);
  status = strew::scatter_logsumexp(context, totals, index, src);
  status = strew::scatter_var(context, variances, index, src);
  EXPECT_EQ(out, (Floats{10, 14}));
  EXPECT_FLOAT_EQ(shares[0], 1 / (1 + std::exp(2.0F)));
  EXPECT_FLOAT_EQ(totals[1], std::log(std::exp(3.0F) + std::exp(5.0F)));
  EXPECT_EQ(variances, (Floats{0, 1}));
}

TEST_F(Manual, AFixedFanIn) {
  const std::int64_t k = 2;
  const Longs map{0, 1, 2, 2};
  const Floats weights{1, 2, 3, 4};
  status = strew::gather_scatter(context, out, strew::Index::fan_in(k), src, {map, weights});
  EXPECT_EQ(out, (Floats{23, 35}));
}

TEST_F(Manual, Gradients) {
  const Floats gradient{7, 8};
  Floats of_src(3);
  status = strew::scatter_max(context, out, index, src);
  strew::ScatterGradientOptions with_fill;
  with_fill.include_self = false;
  status = strew::scatter_gradients(context, {of_src}, gradient, index, strew::Reduce::max,
                                    {src, out}, with_fill);
  EXPECT_EQ(of_src, (Floats{0, 7, 8}));
}

TEST_F(Manual, Fetching) {
  Floats before(1);
  Floats array{4, 6};
  const Floats operands{1};
  const auto coordinates = strew::view(index.data(), {1, 1});
  status = strew::fetch(context, before, array, coordinates, operands, strew::FetchOp::add);
  EXPECT_EQ(before[0], 6);
  EXPECT_EQ(array, (Floats{4, 7}));
}

TEST_F(Manual, SparseKeys) {
  const Longs keys{1LL << 50, -3, 1LL << 50};
  src = {1, 2, 4};
  Longs present(slots);
  Longs count(1);
  std::vector<std::int32_t> ranks(3);
  status = strew::scatter_unique(context, out, {present, count}, keys, src, strew::Reduce::max);
  status = strew::unique(context, {present, count}, ranks, keys);
  EXPECT_EQ(out, (Floats{2, 4}));
  EXPECT_EQ(present, (Longs{-3, 1LL << 50}));
  EXPECT_EQ(ranks, (std::vector<std::int32_t>{1, 0, 1}));
}

TEST_F(Manual, Contexts) {
  CUstream_st* const stream = nullptr;
  const strew::Context cpu = strew::Context::cpu();
  const strew::Context gpu = strew::Context::cuda(stream);
  const bool has_gpu = gpu.status().ok();
  status = cpu.check();
  EXPECT_EQ(gpu.check().ok(), has_gpu);
}

TEST_F(Manual, ExactSums) {
  const Longs index{0, 0, 0};
  src = {0x1p24F, 1, 0x1p-60F};
  strew::ScatterOptions options;
  options.exact = true;
  status = strew::scatter_add(context, out, index, src, options);
  EXPECT_EQ(out[0], 0x1p24F + 2);
}

TEST_F(Manual, PartialSums) {
  const int words = strew::partial_words(strew::DType::f32);
  std::vector<std::int64_t> memory(slots * words);
  const strew::View sums = strew::view(memory.data(), {slots, words});

  status = strew::partial_add(context, sums, index, src);
  const Longs received = memory;
  const auto others = strew::view(received.data(), {slots, words});
  status = strew::partial_merge(context, sums, others, strew::DType::f32);
  status = strew::partial_round(context, out, sums, strew::DType::f32);
  EXPECT_EQ(out, (Floats{20, 16}));
}

TEST_F(Manual, Histograms) {
  constexpr double low = 0;
  constexpr double high = 10;
  constexpr std::int64_t bins = 2;
  const Floats& samples = src;
  Floats edges{0, 4, 10};
  const Floats coordinates{0.75, 1};
  const auto points = strew::view(coordinates.data(), {1, 2});
  const Floats xs{0.25};
  const Floats ys{5};
  Longs counts(bins);
  Eigen::Matrix<std::int64_t, 2, 2> grid = Eigen::Matrix<std::int64_t, 2, 2>::Zero();
  std::vector<double> density(bins);
  std::vector<int> places(3);
  status = strew::histogram(context, counts, samples, {low, high});
  status = strew::histogram(context, counts, samples, edges);
  status = strew::histogramdd(context, grid, points, {{0, 1}, edges});
  status = strew::histogramdd_columns(context, grid, {xs, ys}, {{0, 1}, edges});
  status = strew::bincount(context, counts, index);

  status = strew::histogram_edges(context, edges, samples);
  status = strew::histogram_density(context, density, counts, {edges});
  status = strew::histogram_places(context, places, samples, {edges}, {bins});
  EXPECT_EQ(counts, (Longs{3, 6}));
  EXPECT_EQ(grid(1, 0), 1);
  EXPECT_EQ(grid(0, 1), 1);
  EXPECT_EQ(edges, (Floats{3, 6.5, 10}));
  EXPECT_DOUBLE_EQ(density[0], 3 / 3.5 / 9);
  EXPECT_EQ(places, (std::vector{0, 1, 0}));
}

class ManualOnAtomics : public testing::Test {
 protected:
  static constexpr int i = 1, j = 0, k = 1, rows = 2, columns = 3;
  float x = 1;
  const float v = 3;
};

TEST_F(ManualOnAtomics, Operations) {
  Eigen::Matrix2f matrix = Eigen::Matrix2f::Zero();
  strew::atomic_add(&x, v);
  auto before = strew::atomic_fetch_max(&x, v);
  auto after = strew::atomic_min_fetch(&x, v);
  strew::atomic_view(matrix)(i, j) += v;
  EXPECT_EQ((Floats{before, after, matrix(i, j)}), (Floats{4, 3, 3}));
}

TEST_F(ManualOnAtomics, Structs) {
  struct alignas(8) Hit {
    float depth;
    int triangle;
  };
  Hit nearest{9, -1};
  for (const Hit hit : {Hit{4, 0}, Hit{2, 1}, Hit{3, 2}}) {
    strew::atomic_fetch_update(&nearest,
                               [=](Hit old) { return hit.depth < old.depth ? hit : old; });
  }
  EXPECT_EQ(nearest.triangle, 1);
}

TEST_F(ManualOnAtomics, OwnScalars) {
  MyHalf half{0};
  EXPECT_EQ(strew::atomic_inc_fetch(&half).bits, 0x3C00);
}

TEST_F(ManualOnAtomics, OrderAndScope) {
  int ready = 0;
  int shared_count = 0;
  using strew::MemoryOrder, strew::MemoryScope;
  strew::atomic_store<MemoryOrder::release, MemoryScope::system>(&ready, 1);
  const strew::atomic_ref<int, MemoryScope::block> count{shared_count};
  EXPECT_EQ(++count, ready);
}

TEST_F(ManualOnAtomics, Views) {
  Floats memory(rows * columns);
  float* const pointer = memory.data();
  Eigen::Tensor<float, 3> tensor(2, 2, 2);
  tensor.setZero();
  strew::atomic_view(pointer)[i] += v;
  strew::atomic_view(pointer, {rows, columns})(i, j) += v;
  strew::atomic_view(pointer, {rows, columns}, {1, rows})(i, j).fetch_max(v);
  strew::atomic_view(tensor)(i, j, k) += v;
  EXPECT_EQ(memory, (Floats{0, 3, 0, 3, 0, 0}));
  EXPECT_EQ(tensor(i, j, k), 3);
}

TEST_F(ManualOnAtomics, ValueWithItsIndex) {
  strew::ArgMax<float> best = {};
  best.atomic_update(v, i);
  const std::int64_t winner = best.index();
  strew::warp_atomic_max(&best.key, strew::ArgMax<float>::of(x, j).key);
  EXPECT_EQ(winner, i);
  EXPECT_EQ(best.value(), v);
}

TEST_F(ManualOnAtomics, ExactAccumulators) {
  strew::ExactAccumulator<float> other = {};
  other.add(v);
  strew::ExactAccumulator<float> sum = {};
  sum.atomic_add(x);
  sum.atomic_merge(other);
  const float total = sum.round();
  EXPECT_EQ(total, 4);
}

TEST_F(ManualOnAtomics, Formats) {
  const strew::bf16 tenth(0.1);
  const auto wide = static_cast<float>(tenth);
  auto clamped = strew::f8e4m3::saturated(1e9F);
  auto one = strew::f16::from_bits(0x3C00);
  EXPECT_EQ((Floats{wide, static_cast<float>(clamped), static_cast<float>(one)}),
            (Floats{0x1.9Ap-4, 448, 1}));
}

}  // namespace
