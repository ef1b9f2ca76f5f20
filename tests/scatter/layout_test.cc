// Ranks, strides and `dim`.
#include <gtest/gtest.h>

#include <cstdint>

#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using support::Law;

class ScatterLayout : public ScatterFixture {
 protected:
  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random()() % limit); }

  Tensor random_layout(const Sizes& shape, bool is_input) {
    return randomised(test::random_layout(random(), dtype(), shape, is_input));
  }
};
INSTANTIATE_TEST_SUITE_P(All, ScatterLayout,
                         scatter_parameters(devices(),
                                            {DType::f64, DType::f32, DType::f16, DType::f8e5m2}),
                         JoinedName());

TEST_P(ScatterLayout, RandomLayouts) {
  for (int trial = 0; trial < 40; ++trial) {
    const auto rank = static_cast<int>(1 + below(4));
    const auto dim = static_cast<int>(below(rank));
    Sizes out_shape(rank);
    for (std::int64_t& extent : out_shape) extent = 1 + below(5);
    Sizes src_shape = out_shape;
    src_shape[dim] = 1 + below(70);
    EXPECT_TRUE(matches_reference(
        random_layout(out_shape, false), random_index(Law::skewed, src_shape[dim], out_shape[dim]),
        random_layout(src_shape, true), {below(2) == 0 ? dim : dim - rank}))
        << "trial " << trial;
  }
}

TEST_P(ScatterLayout, BatchesOfAlignedRows) {
  EXPECT_TRUE(matches_reference(randomised({dtype(), {3, 7, 32}}), random_index(Law::zipf, 500, 7),
                                randomised({dtype(), {3, 500, 32}}), {1}));
}

// On a GPU, this many are merged within warps, or sorted within tiles.
TEST_P(ScatterLayout, ThousandsOfNarrowRowsIntoFewSlots) {
  for (const std::int64_t width : {2, 3, 4, 7, 16}) {
    const Law law = width == 4 ? Law::hot : Law::zipf;
    EXPECT_TRUE(matches_reference(randomised({dtype(), {2, 23, width}}),
                                  random_index(law, 4201, 23),
                                  randomised({dtype(), {2, 4201, width}}), {1}))
        << width;
  }
}

TEST_P(ScatterLayout, ColumnMajor) {
  EXPECT_TRUE(matches_reference(randomised({dtype(), {50, 9}, {1, 50}}),
                                random_index(Law::zipf, 3000, 50),
                                randomised({dtype(), {3000, 9}, {1, 3000}})));
}

TEST_P(ScatterLayout, StridedIndex) {
  const Sizes values = usable(support::make_index(Law::uniform, 300, 7, 1));
  for (const std::int64_t stride : {3, -1}) {
    Tensor index(DType::i32, {300}, {stride});
    index.fill([next = values.begin()]() mutable { return *next++; });
    EXPECT_TRUE(
        matches_reference(randomised({dtype(), {7, 4}}), index, randomised({dtype(), {300, 4}})));
  }
}

}  // namespace
}  // namespace strew::test
