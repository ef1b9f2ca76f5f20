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
      refuses(scatter_add(cpu, out, view(index.data(), {3, 1}), src), "must have one axis"));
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
  EXPECT_TRUE(refuses(scatter_add(cpu, bytes, index, std::vector(bytes)), "must hold floats"));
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
  EXPECT_TRUE(refuses(scatter_add(cpu, view(memory.data(), {kHuge, kHuge}), index, src), "2^56"));
  EXPECT_TRUE(refuses(bincount(cpu, view(counts.data(), {kHuge}), view(index.data(), {0})),
                      "the limit of 4294967294 slots"));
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

TEST_F(Arguments, StrategyThatDoesNotApply) {
  EXPECT_TRUE(is_error(histogram(cpu, counts, src, {0, 1}, {Strategy::grouped}),
                       Status::Code::unimplemented, "grouped strategy does not apply to counts"));
}

}  // namespace
}  // namespace strew::test
