#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using support::Array;
using Code = Status::Code;
using Values = std::vector<long double>;

class Fetches : public OnBackends<> {
 protected:
  struct Outcome {
    Status status;
    Values before;
    Values after;
  };

  // Updates element i of `held` with operand i, or the one that `index` names.
  [[nodiscard]] Outcome run(DType dtype, FetchOp op, const Values& held, const Values& operands,
                            const Sizes& index = {0, 1}, FetchOptions options = {}) const {
    const DeviceTensor array(device(), Tensor::of(dtype, held));
    const DeviceTensor before(device(), Tensor::of(dtype, operands));
    const DeviceTensor given(device(), Tensor::of(dtype, operands));
    const DeviceTensor expected(device(), Tensor::of(dtype, Values(operands.size(), 6)));
    const Array<std::int64_t> coordinates = on(index);
    options.expected = expected.view();
    const Status status =
        settle(fetch(context(), before.view(), array.view(),
                     view(coordinates.data(), {index.size(), 1}), given.view(), op, options));
    return {status, before.to_host().values(), array.to_host().values()};
  }
};
INSTANTIATE_TEST_SUITE_P(All, Fetches, testing::Combine(testing::ValuesIn(devices())),
                         JoinedName());

TEST_P(Fetches, EachOperationOnEachSizeOfInteger) {
  const std::pair<FetchOp, Values> cases[] = {{FetchOp::add, {9, -5}},
                                              {FetchOp::sub, {3, -9}},
                                              {FetchOp::mul, {18, -14}},
                                              {FetchOp::div, {2, -4}},
                                              {FetchOp::mod, {0, 1}},
                                              {FetchOp::bit_and, {2, 0}},
                                              {FetchOp::bit_or, {7, -5}},
                                              {FetchOp::bit_xor, {5, -5}},
                                              {FetchOp::lshift, {48, -28}},
                                              {FetchOp::rshift, {0, -2}},
                                              {FetchOp::min, {3, -7}},
                                              {FetchOp::max, {6, 2}},
                                              {FetchOp::compare_exchange, {3, -7}}};
  for (const DType dtype : {DType::i8, DType::i16, DType::i32, DType::i64}) {
    for (const auto& [op, after] : cases) {
      const Outcome outcome = run(dtype, op, {6, -7}, {3, 2});
      EXPECT_TRUE(is_ok(outcome.status));
      EXPECT_EQ(outcome.before, (Values{6, -7}));
      EXPECT_EQ(outcome.after, after) << dtype << ' ' << static_cast<int>(op);
    }
  }
}

TEST_P(Fetches, FloatsDivideTruly) {
  for (const DType dtype : float_dtypes())
    EXPECT_EQ(run(dtype, FetchOp::div, {6, -7}, {3, 2}).after, (Values{2, -3.5})) << dtype;
}

TEST_P(Fetches, EachUpdateOfOneElementSeesAnotherValue) {
  constexpr int kUpdates = 30000;
  Outcome outcome = run(DType::u16, FetchOp::add, {0, 0}, Values(kUpdates, 1), Sizes(kUpdates, 1));
  Values tickets(kUpdates);
  std::iota(tickets.begin(), tickets.end(), 0);
  std::sort(outcome.before.begin(), outcome.before.end());
  EXPECT_EQ(outcome.before, tickets);
  EXPECT_EQ(outcome.after, (Values{0, kUpdates}));
}

TEST_P(Fetches, WhatIsBadIsSkippedAndReported) {
  const bool is_cpu = parameter<Backend>().kind == support::Device::Kind::cpu;
  const Outcome zero = run(DType::i32, FetchOp::div, {8, 8}, {2, 0});
  EXPECT_TRUE(is_error(zero.status, Code::invalid_argument, "operand 1 is a division by zero"));
  EXPECT_EQ(zero.after, (Values{is_cpu ? 8.0L : 4, 8}));
  EXPECT_TRUE(is_error(run(DType::i8, FetchOp::lshift, {1, 1}, {7, 8}).status,
                       Code::invalid_argument, "operand 1 is 8"));
  EXPECT_TRUE(is_error(run(DType::i8, FetchOp::add, {1, 1}, {1, 1}, {0, 2}).status,
                       Code::out_of_range, "coordinates[1] is 2"));
  EXPECT_TRUE(is_error(run(DType::f32, FetchOp::mod, {1, 1}, {1, 1}).status, Code::invalid_argument,
                       "f32 does not have"));
  EXPECT_TRUE(is_error(run(DType::f32, FetchOp::add, {1, 1}, {1, 1}, {0}).status,
                       Code::invalid_argument, "for each row"));
  for (const std::int64_t outside : {-1, 2}) {
    const Outcome dropped =
        run(DType::i8, FetchOp::add, {5, 5}, {1, 1}, {outside, 1}, {Bounds::drop});
    EXPECT_EQ(dropped.before, (Values{0, 5}));
    EXPECT_EQ(dropped.after, (Values{5, 6}));
  }
}

TEST(FetchElement, UpdatesOneValueOrRefuses) {
  alignas(4) std::int16_t cells[2] = {-7, 1};
  std::int16_t value = 2;
  EXPECT_TRUE(is_ok(fetch_element(&value, cells, DType::i16, &value, FetchOp::div)));
  EXPECT_EQ((Sizes{value, cells[0], cells[1]}), (Sizes{-7, -4, 1}));
  EXPECT_TRUE(is_error(fetch_element(&value, cells, DType::i16, &value, FetchOp::rshift),
                       Code::invalid_argument, "is -7"));
  EXPECT_TRUE(is_error(fetch_element(&value, cells, DType::i16, &value, FetchOp::compare_exchange),
                       Code::invalid_argument, "expected"));
  EXPECT_TRUE(is_error(fetch_element(cells, cells + 1, DType::i32, cells, FetchOp::add),
                       Code::invalid_argument, "aligned"));
}

}  // namespace
}  // namespace strew::test
