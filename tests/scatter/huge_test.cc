// Counts and offsets beyond 32 bits. It needs 12 GiB, so it is a program of its own.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

using support::Array;
using Longs = std::vector<std::int64_t>;

constexpr std::int64_t kPast31Bits = (std::int64_t{1} << 31) + 1001;
constexpr std::int64_t kPast32Bits = (std::int64_t{1} << 32) + 1001;

class Huge : public OnBackends<> {
 protected:
  // Copies of `pattern`, and last of all one `end`, which only a whole pass will meet.
  template <class T>
  [[nodiscard]] Array<T> repeated(const std::vector<T>& pattern, std::int64_t size, T end) const {
    const Array<T> array(device(), size);
    device().copy(array.data(), pattern.data(), pattern.size() * sizeof(T));
    for (auto done = static_cast<std::int64_t>(pattern.size()); done < size; done *= 2)
      device().copy(array.data() + done, array.data(), std::min(done, size - done) * sizeof(T));
    device().copy(array.data() + size - 1, &end, sizeof end);
    return array;
  }

  template <class T>
  [[nodiscard]] T element(const Array<T>& array, std::int64_t position) const {
    T value{};
    device().copy(&value, array.data() + position, sizeof value);
    return value;
  }
};
INSTANTIATE_TEST_SUITE_P(All, Huge, testing::Combine(testing::ValuesIn(devices())), JoinedName());

TEST_P(Huge, MoreThan2To31Updates) {
  const auto index = repeated<int>({0, 1}, kPast31Bits, 2);
  const auto one = on(Longs{1});
  const auto ones = view(one.data(), {kPast31Bits}, {0});
  const Longs expected{kPast31Bits / 2, kPast31Bits / 2, 1};
  for (const Strategy strategy : {Strategy::automatic, Strategy::direct}) {
    const auto sums = on(Longs(3));
    ASSERT_TRUE(is_ok(
        settle(scatter_add(context(), sums, index, ones, {0, Bounds::error, false, strategy}))));
    EXPECT_EQ(sums.to_host(), expected) << strategy;
  }
  const auto counts = on(Longs(3));
  ASSERT_TRUE(is_ok(settle(bincount(context(), counts, index))));
  EXPECT_EQ(counts.to_host(), expected);
  EXPECT_TRUE(is_error(settle(bincount(context(), view(counts.data(), {2}), index)),
                       Status::Code::out_of_range, "index[2147484648] is 2"));
}

// Runs of rows, and then single elements, on both sides of element 2^31.
TEST_P(Huge, MoreThan2To31OutputElements) {
  const auto out = repeated<float>({1}, kPast31Bits, 1);
  float expected = 1;
  for (const std::int64_t width : {9, 1}) {
    const std::int64_t slots = kPast31Bits / width;
    const Longs index{5, (std::int64_t{1} << 31) / width, slots - 1, slots - 1};
    const auto src = on(std::vector<float>(4 * width, 1));
    for (const Strategy strategy :
         {Strategy::automatic, Strategy::direct, Strategy::segmented, Strategy::grouped}) {
      const float before = element(out, slots * width - 1);
      ASSERT_TRUE(is_ok(
          settle(scatter_add(context(), view(out.data(), {slots, width}), on(index),
                             view(src.data(), {4, width}), {0, Bounds::error, false, strategy}))));
      EXPECT_EQ(element(out, slots * width - 1), before + 2) << strategy;
      EXPECT_EQ(element(out, std::int64_t{1} << 31), ++expected) << strategy;
    }
    const auto taken = on(std::vector<float>(4 * width));
    ASSERT_TRUE(is_ok(settle(gather(context(), view(taken.data(), {4, width}), on(index),
                                    view(out.data(), {slots, width})))));
    EXPECT_EQ(taken.to_host().back(), element(out, slots * width - 1));
  }
  ScatterOptions filling;
  filling.fill = 0;
  ASSERT_TRUE(is_ok(settle(scatter_add(context(), out, on(Longs{kPast31Bits - 2}),
                                       on(std::vector<float>{7}), filling))));
  for (const std::int64_t position : {std::int64_t{5}, std::int64_t{1} << 31, kPast31Bits - 1})
    EXPECT_EQ(element(out, position), 0);
  EXPECT_EQ(element(out, kPast31Bits - 2), 7);
}

// Read as unsigned, this index would name a slot.
TEST_P(Huge, ANegative32BitIndexIsOutOfRange) {
  const Array<float> out(device(), kPast31Bits);
  EXPECT_TRUE(is_error(settle(scatter_add(context(), out, on(std::vector<int>{INT32_MIN}),
                                          on(std::vector<float>{1}))),
                       Status::Code::out_of_range, "index[0] is -2147483648"));
}

// Bytes are counted by their patterns, and wider samples by their bins.
TEST_P(Huge, MoreThan2To32SamplesInOneBin) {
  const auto expect_counted = [&](const auto& samples) {
    const auto counts = on(Longs(2));
    ASSERT_TRUE(is_ok(settle(histogram(context(), counts, samples, {0, 4}))));
    EXPECT_EQ(counts.to_host(), (Longs{kPast32Bits - 1, 1}));
  };
  expect_counted(repeated<std::uint8_t>({1}, kPast32Bits, 3));
  expect_counted(repeated({bf16(1)}, kPast32Bits, bf16(3)));
}

}  // namespace
}  // namespace strew::test
