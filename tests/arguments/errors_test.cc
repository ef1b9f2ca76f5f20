// Bad arguments get an error that names the cause.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "strew/ops/ops.h"
#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

testing::AssertionResult refuses(const Status& status, const std::string& part) {
  return is_error(status, Status::Code::invalid_argument, part);
}

struct Arguments : testing::Test {
  Context cpu = Context::cpu();
  std::vector<float> memory = std::vector<float>(64);
  std::vector<std::int64_t> index = {0, 1, 1};
  std::vector<std::int64_t> counts = {0, 0};
  View out = view(memory.data(), {2, 4});
  View src = view(memory.data() + 32, {3, 4});
};

TEST_F(Arguments, Shapes) {
  EXPECT_TRUE(is_ok(scatter_add(cpu, out, index, src)));
  EXPECT_TRUE(
      refuses(scatter_add(cpu, view(memory.data(), {2, 3}), index, src),
              "scatter_add: out (f32[2, 3]) and src (f32[3, 4]) differ in size along axis 1"));
  EXPECT_TRUE(refuses(scatter_add(cpu, view(memory.data(), {2}), index, src), "differ in rank"));
  EXPECT_TRUE(refuses(scatter_min(cpu, out, view(index.data(), {2}), src),
                      "scatter_min: index (i64[2]) must be as long as src"));
  EXPECT_TRUE(
      refuses(scatter_add(cpu, out, view(index.data(), {3, 1, 1}), src), "does not broadcast"));
  EXPECT_TRUE(refuses(scatter_add(cpu, out, index, src, {2}), "dim 2 is not an axis"));
  EXPECT_TRUE(refuses(scatter_add(cpu, out, index, src, {-3}), "dim -3 is not an axis"));
  EXPECT_TRUE(refuses(scatter_add(cpu, view(memory.data(), {-2, 4}), index, src), "negative size"));
  out.rank = kMaxRank + 1;
  EXPECT_TRUE(refuses(scatter_add(cpu, out, index, src), "out has rank 9"));
}

TEST_F(Arguments, Dtypes) {
  const std::vector<double> doubles(3);
  std::vector<std::int8_t> bytes(3);
  EXPECT_TRUE(refuses(scatter_add(cpu, memory, index, doubles), "differ in dtype"));
  EXPECT_TRUE(refuses(scatter_add(cpu, out, doubles, src), "index (f64[3]) must be i32 or i64"));
  EXPECT_TRUE(
      refuses(scatter_add(cpu, bytes, index, std::vector<std::uint8_t>(3)), "not a wider one"));
  EXPECT_TRUE(refuses(bincount(cpu, memory, index), "counts (f32[64]) must be i64"));
}

TEST_F(Arguments, Pointers) {
  src.data = nullptr;
  EXPECT_TRUE(refuses(scatter_add(cpu, out, index, src), "src (f32[3, 4]) is null"));
  src.data = reinterpret_cast<char*>(memory.data() + 32) + 1;
  EXPECT_TRUE(refuses(scatter_add(cpu, out, index, src), "not aligned"));
}

TEST_F(Arguments, SizesPastTheLimits) {
  constexpr std::int64_t kHuge = std::int64_t{1} << 40;
  EXPECT_TRUE(refuses(scatter_add(cpu, view(memory.data(), {kHuge, kHuge}), index, src), "2^48"));
  EXPECT_TRUE(
      refuses(scatter_add(cpu, out, index, view(memory.data(), {kHuge, kHuge}, {0, 0})), "2^48"));
  EXPECT_TRUE(
      refuses(scatter_add(cpu, out, index, view(memory.data(), {3, 4}, {kHuge << 8, 1})), "2^48"));
  for (const std::int64_t slots : {kHuge, std::int64_t{4294967295}}) {
    EXPECT_TRUE(refuses(bincount(cpu, view(counts.data(), {slots}), view(index.data(), {0})),
                        "the limit of 4294967294 slots"));
  }
}

TEST_F(Arguments, Overlap) {
  float* const base = memory.data();
  EXPECT_TRUE(refuses(scatter_add(cpu, out, index, view(base + 7, {3, 4})), "overlaps src"));
  EXPECT_TRUE(
      refuses(scatter_add(cpu, out, index, view(base + 15, {3, 4}, {-4, 1})), "overlaps src"));
  EXPECT_TRUE(refuses(bincount(cpu, index, index), "overlaps index"));
  EXPECT_TRUE(refuses(scatter_add(cpu, view(base, {2, 4}, {3, 1}), index, src), "overlaps itself"));
  EXPECT_TRUE(refuses(scatter_add(cpu, view(base, {2, 4}, {0, 1}), index, src), "overlaps itself"));

  EXPECT_TRUE(is_ok(scatter_add(cpu, out, index, view(base + 8, {3, 4}))));
  const View left_columns = view(base, {2, 4}, {8, 1});
  EXPECT_TRUE(is_ok(scatter_add(cpu, left_columns, index, view(base + 4, {3, 4}, {8, 1}))));
  for (const int shift : {3, 5}) {
    EXPECT_TRUE(refuses(scatter_add(cpu, left_columns, index, view(base + shift, {3, 4}, {8, 1})),
                        "overlaps src"));
  }
}

TEST_F(Arguments, BinRanges) {
  EXPECT_TRUE(
      refuses(histogram(cpu, counts, src, {2, 1}), "histogram: the range [2, 1] is reversed"));
  EXPECT_TRUE(refuses(histogram(cpu, counts, src, {0, HUGE_VAL}), "not finite"));
  EXPECT_TRUE(refuses(histogram(cpu, counts, src, {std::nan(""), 1}), "not finite"));
  EXPECT_TRUE(refuses(histogram(cpu, counts, src, {0, 1e39}), "not finite in f32"));
  EXPECT_TRUE(refuses(histogram(cpu, counts, index, {-1e308, 1e308}), "not finite in f64"));
  EXPECT_TRUE(refuses(histogram(cpu, counts, src, {1, 1 + 0x1p-23}), "too narrow for 2 bins"));
  EXPECT_TRUE(refuses(histogram(cpu, counts, index, {1e17, 1e17}), "too narrow"));
  EXPECT_TRUE(refuses(histogram(cpu, view(counts.data(), {0}), src, {0, 1}), "at least one bin"));
  EXPECT_EQ(counts, (std::vector<std::int64_t>{0, 0}));
}

TEST_F(Arguments, Options) {
  const auto with = [](auto set) {
    ScatterOptions options;
    set(options);
    return options;
  };
  std::vector<std::int8_t> bytes(3);
  const std::vector<std::int8_t> more_bytes(3);
  for (const Fill fill : {Fill(128), Fill(0.5), Fill(std::nan(""))}) {
    EXPECT_TRUE(
        refuses(scatter_add(cpu, bytes, index, more_bytes, with([&](auto& o) { o.fill = fill; })),
                "cannot hold the fill"));
  }
  std::vector<std::int64_t> positions(8);
  const auto with_positions = with([&](auto& o) { o.positions = view(positions.data(), {2, 4}); });
  EXPECT_TRUE(refuses(scatter_add(cpu, out, index, src, with_positions), "only min and max"));
  EXPECT_TRUE(
      refuses(scatter_max(cpu, out, index, src, with([&](auto& o) { o.positions = positions; })),
              "with the shape of out"));
  EXPECT_TRUE(
      refuses(scatter_max(cpu, counts, index, index, with([&](auto& o) { o.positions = counts; })),
              "overlaps positions"));
  EXPECT_TRUE(
      refuses(scatter(cpu, out, index, src, static_cast<Reduce>(9)), "unknown reduction 9"));
}

TEST_F(Arguments, IndexForms) {
  EXPECT_TRUE(refuses(scatter_add(cpu, out, Index::offsets(view(index.data(), {2})), src),
                      "one entry more than the 2 slots"));
  EXPECT_TRUE(refuses(scatter_add(cpu, out, Index::coordinates(view(index.data(), {1, 3})), src),
                      "at most one entry for each axis"));
  EXPECT_TRUE(refuses(scatter_add(cpu, out, Index::coordinates(view(index.data(), {2, 1})), src),
                      "must have the axes of coordinates"));
  EXPECT_TRUE(refuses(scatter_add(cpu, out, Plan(cpu, index, 3), src),
                      "the plan has 3 updates and 3 slots"));
  EXPECT_TRUE(refuses(Plan(cpu, index, -1).status(), "not 3 and -1"));
}

TEST_F(Arguments, PlanStorage) {
  auto* const bytes = reinterpret_cast<std::uint8_t*>(memory.data());
  const auto size = static_cast<std::int64_t>(Plan::bytes(3, 2));
  for (const View& unfit : {view(bytes, {size - 1}), view(bytes + 8, {size}),
                            view(bytes, {size}, {2}), view(memory.data(), {size})}) {
    EXPECT_TRUE(refuses(Plan(cpu, index, 2, {Bounds::error, unfit}).status(),
                        "or more of adjacent u8 or i32, aligned to 16"));
  }
  const Plan in_memory(cpu, index, 2, {Bounds::error, view(bytes, {size})});
  EXPECT_TRUE(refuses(scatter_add(cpu, out, in_memory, src), "overlaps index"));
}

TEST_F(Arguments, FusedOps) {
  const std::vector<float> weights(6);
  EXPECT_TRUE(refuses(gather_scatter(cpu, out, index, src, {{}, view(weights.data(), {3, 2})}),
                      "must have the axes of the messages"));
  EXPECT_TRUE(refuses(gather_scatter(cpu, out, index, src, {{}, index}), "must be floats"));
  EXPECT_TRUE(
      refuses(gather_scatter(cpu, out, index, src, {counts}), "must be as long as messages"));
  EXPECT_TRUE(is_error(gather_scatter(cpu, out, index, src, {}, Reduce::mul),
                       Status::Code::unimplemented, "no mul"));
  EXPECT_TRUE(refuses(scatter_softmax(cpu, out, index, src, 2), "must have the shape of src"));
  EXPECT_TRUE(refuses(scatter_var(cpu, counts, index, index), "must hold floats"));
  EXPECT_TRUE(refuses(gather(cpu, src, index, counts), "differ in dtype"));
}

TEST_F(Arguments, HistogramShapes) {
  EXPECT_TRUE(refuses(histogram(cpu, counts, src, counts), "overlaps edges"));
  EXPECT_TRUE(refuses(histogram(cpu, counts, src, view(index.data(), {2})),
                      "one entry more than the 2 bins"));
  EXPECT_TRUE(
      refuses(histogram(cpu, counts, src, {0, 1}, {{}, nullptr, {}, true}), "two for flow"));
  EXPECT_TRUE(refuses(histogram(cpu, counts, src, {0, 1}, {{}, nullptr, {}, false, 1}),
                      "must have 2 axes"));
  EXPECT_TRUE(
      refuses(histogram(cpu, counts, src, {0, 1}, {{}, nullptr, index}), "one for each sample"));
  EXPECT_TRUE(refuses(histogramdd(cpu, counts, src, {{0, 1}}), "must be [N, 1]"));
  EXPECT_TRUE(refuses(histogram_edges(cpu, view(memory.data(), {3}), index), "must be f64"));
}

TEST_F(Arguments, StrategyThatDoesNotApply) {
  EXPECT_TRUE(is_error(histogram(cpu, counts, src, {0, 1}, {Strategy::grouped}),
                       Status::Code::unimplemented, "grouped strategy does not apply to counts"));
}

}  // namespace
}  // namespace strew::test
