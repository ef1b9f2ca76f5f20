// Bounds policies, bad indices and the sorted hint.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>

#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using support::Law;

constexpr std::int64_t kSlots = 5;

class ScatterIndex : public ScatterFixture {
 protected:
  // From -8 to 12, and the limits of the index's type.
  Sizes wild_index(std::int64_t updates, DType index_dtype) {
    const auto largest = static_cast<std::int64_t>(format_of(index_dtype).largest());
    Sizes index = support::make_index(Law::uniform, updates - 2, 21, random()());
    for (std::int64_t& entry : index) entry -= 8;
    index.insert(index.begin() + updates / 2, {largest, -largest - 1});
    return usable(index);
  }

  // The CPU must leave `out` as it was. The GPU must apply the valid updates, and no others.
  void expect_bad(const Sizes& values, std::int64_t position, Bounds bounds,
                  DType index_dtype = DType::i64) {
    const Tensor index = Tensor::index(values, index_dtype);
    const Tensor out = randomised({dtype(), {kSlots, 16}});
    const Tensor src = randomised({dtype(), {index.size(), 16}});
    const Outcome outcome = run(Reduction::max, out, index, src, {0, bounds});
    EXPECT_TRUE(is_error(outcome.status, Status::Code::out_of_range,
                         "scatter_max: index[" + std::to_string(position) + "] is " +
                             std::to_string(values[position]) +
                             ", which is out of range for size 5"));
    const Tensor expected =
        !device().is_cpu() ? reference_scatter(Reduction::max, out, index, src, 0, bounds) : out;
    EXPECT_TRUE(same_result(outcome.out, expected, out));
  }
};
INSTANTIATE_TEST_SUITE_P(All, ScatterIndex,
                         scatter_parameters(all_backends(), {DType::f32, DType::bf16}),
                         JoinedName());

TEST_P(ScatterIndex, DropAndClip) {
  for (const Bounds bounds : {Bounds::drop, Bounds::clip}) {
    for (const DType index_dtype : {DType::i32, DType::i64}) {
      for (const std::int64_t width : {1, 8}) {
        EXPECT_TRUE(matches_reference(randomised({dtype(), {kSlots, width}}),
                                      Tensor::index(wild_index(2501, index_dtype), index_dtype),
                                      randomised({dtype(), {2501, width}}), {0, bounds}));
      }
    }
  }
}

TEST_P(ScatterIndex, DroppingEverything) {
  EXPECT_TRUE(matches_reference(randomised({dtype(), {kSlots, 8}}), Tensor::index(Sizes(100, -1)),
                                randomised({dtype(), {100, 8}}), {0, Bounds::drop}));
}

TEST_P(ScatterIndex, WrapCountsFromTheEnd) {
  Sizes index = usable(support::make_index(Law::uniform, 999, kSlots, 1));
  for (std::int64_t& entry : index) entry -= random()() % 2 == 0 ? kSlots : 0;
  EXPECT_TRUE(matches_reference(randomised({dtype(), {kSlots, 8}}), Tensor::index(index),
                                randomised({dtype(), {999, 8}}), {0, Bounds::wrap}));
}

TEST_P(ScatterIndex, BadIndexIsNamed) {
  expect_bad({0, 4, 5}, 2, Bounds::error);
  expect_bad({-1, 0, 4}, 0, Bounds::error, DType::i32);
  expect_bad({-6, -5, 4}, 0, Bounds::wrap);
  expect_bad({0, -1, 5}, 2, Bounds::wrap);
}

TEST_P(ScatterIndex, BadIndexInsideAVector) {
  for (const std::int64_t bad :
       {kSlots, (std::int64_t{1} << 32) + 1, std::numeric_limits<std::int64_t>::max()}) {
    Sizes index(4096, 1);
    index.back() = bad;
    expect_bad(index, 4095, Bounds::error);
  }
  Sizes index(4096, 1);
  index.front() = std::numeric_limits<std::int32_t>::min();
  expect_bad(index, 0, Bounds::error, DType::i32);
}

TEST_P(ScatterIndex, BadIndexOfOneElement) {
  if (strategy() == Strategy::segmented) GTEST_SKIP() << "an index of each element is not sorted";
  constexpr std::int64_t kWidth = 80;  // Enough for each of the CPU's threads to take some columns.
  const Tensor out = randomised({dtype(), {kSlots, kWidth}});
  Tensor index(DType::i64, {40, kWidth});
  index.fill([&] { return random()() % kSlots; });
  index.set_bits(333, kSlots);
  const Outcome outcome = run(Reduction::sum, out, index, randomised({dtype(), {40, kWidth}}));
  EXPECT_TRUE(is_error(outcome.status, Status::Code::out_of_range, "index[333] is 5"));
  if (device().is_cpu()) {
    EXPECT_TRUE(same_result(outcome.out, out, out));
  }
}

TEST_P(ScatterIndex, ManyBadIndicesGiveOneError) {
  Sizes index(9000, 7);
  std::fill_n(index.begin(), 2222, 0);
  const Outcome outcome =
      run(Reduction::sum, {dtype(), {kSlots}}, Tensor::index(index), {dtype(), {9000}});
  EXPECT_TRUE(is_error(outcome.status, Status::Code::out_of_range,
                       !device().is_cpu() ? "] is 7," : "index[2222] is 7,"));
  EXPECT_TRUE(matches_reference(randomised({dtype(), {kSlots}}), Tensor::index({1, 2}),
                                randomised({dtype(), {2}})));
}

TEST_P(ScatterIndex, EmptyOutputStillChecksTheIndex) {
  const Tensor index = Tensor::index({0, 9});
  for (const Bounds bounds : {Bounds::error, Bounds::wrap, Bounds::clip}) {
    EXPECT_TRUE(
        is_error(run(Reduction::sum, {dtype(), {0}}, index, {dtype(), {2}}, {0, bounds}).status,
                 Status::Code::out_of_range, "out of range for size 0"));
  }
  EXPECT_TRUE(matches_reference({dtype(), {0}}, index, {dtype(), {2}}, {0, Bounds::drop}));
  EXPECT_TRUE(matches_reference({dtype(), {10, 0}}, index, {dtype(), {2, 0}}));
  EXPECT_TRUE(is_error(run(Reduction::sum, {dtype(), {9, 0}}, index, {dtype(), {2, 0}}).status,
                       Status::Code::out_of_range, "index[1] is 9"));
}

TEST_P(ScatterIndex, TrueSortedHint) {
  Sizes index = wild_index(20001, DType::i64);
  std::sort(index.begin(), index.end());
  EXPECT_TRUE(matches_reference(randomised({dtype(), {kSlots, 16}}), Tensor::index(index),
                                randomised({dtype(), {20001, 16}}), {0, Bounds::drop, true}));
}

TEST_P(ScatterIndex, FalseSortedHintIsRightOrRefused) {
  const Tensor out = randomised({dtype(), {kSlots, 16}});
  const Tensor src = randomised({dtype(), {20001, 16}});
  Sizes values = support::make_index(Law::sorted, 20001, kSlots, 1);
  values[12000] = 0;
  // The CPU names the first descent, whichever thread is last to find one.
  if (device().is_cpu()) values[16000] = values[20000] = 0;
  const Tensor index = Tensor::index(values);
  Strategy chosen = Strategy::automatic;
  const Outcome outcome =
      run(Reduction::sum, out, index, src, {0, Bounds::error, true, strategy(), &chosen});
  if (chosen == Strategy::segmented) {
    EXPECT_TRUE(
        is_error(outcome.status, Status::Code::invalid_argument, "not sorted: index[12000]"));
    EXPECT_TRUE(same_result(outcome.out, out, out));
  } else {
    EXPECT_TRUE(is_ok(outcome.status));
    EXPECT_TRUE(same_result(
        outcome.out, reference_scatter(Reduction::sum, out, index, src, 0, Bounds::error), out));
  }
}

using SparseScatter = ScatterFixture;
INSTANTIATE_TEST_SUITE_P(All, SparseScatter,
                         with_strategies<DType>(devices(), {Strategy::direct, Strategy::privatized},
                                                {DType::bf16}),
                         JoinedName());

// For narrow floats, a GPU numbers the slots that are touched, and checks the index as it does.
TEST_P(SparseScatter, BatchesAndBounds) {
  constexpr std::int64_t kMany = 200'003;
  const Tensor out = randomised({dtype(), {2, kMany, 3}});
  const Tensor src = randomised({dtype(), {2, 3001, 3}});
  Sizes index = support::make_index(Law::zipf, 3001, kMany, 1);
  index[7] = kMany - 1;
  index[8] = -1;
  for (const Bounds bounds : {Bounds::wrap, Bounds::clip})
    EXPECT_TRUE(matches_reference(out, Tensor::index(index, DType::i32), src, {1, bounds}));
  EXPECT_TRUE(is_error(run(Reduction::sum, out, Tensor::index(index), src, {1}).status,
                       Status::Code::out_of_range, "index[8] is -1"));
}

}  // namespace
}  // namespace strew::test
