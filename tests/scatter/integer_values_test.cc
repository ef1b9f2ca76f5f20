// Integers and bools at the edges of what their bytes can hold.
#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <vector>

#include "strew/tests/support/backends.h"
#include "strew/tests/support/random.h"

namespace strew::test {
namespace {

using support::Array;
using Longs = std::vector<std::int64_t>;
using Bytes = std::vector<std::uint8_t>;
__extension__ using Wide = __int128;

class IntegerValues : public OnBackends<> {};
INSTANTIATE_TEST_SUITE_P(All, IntegerValues, testing::Combine(testing::ValuesIn(devices())),
                         JoinedName());

std::int64_t floored_mean(Wide sum, std::int64_t count) {
  return static_cast<std::int64_t>(sum / count - (sum % count < 0 ? 1 : 0));
}

TEST_P(IntegerValues, AMeanNeverOverflows) {
  constexpr std::int64_t kSlots = 40;
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  Random random(62);
  // Each slot has its own kind of value: the extremes, timestamps, small ones or any.
  const auto value_for = [&](std::int64_t slot) -> std::int64_t {
    const auto any = static_cast<std::int64_t>(random());
    const std::int64_t kinds[] = {kMost, -kMost - 1, 1'700'000'000'000'000'000 + any % 1'000'000,
                                  any % 100, any};
    return kinds[slot % 5];
  };
  for (const bool include_self : {true, false}) {
    Longs old(kSlots);
    std::vector<Wide> sums(kSlots);
    Longs counts(kSlots, include_self ? 1 : 0);
    for (std::int64_t slot = 0; slot < kSlots; ++slot) {
      old[slot] = value_for(slot + slot / 20);
      if (include_self) sums[slot] = old[slot];
    }
    Longs index(3'000);
    Longs src(index.size());
    for (std::size_t i = 0; i < index.size(); ++i) {
      const auto slot = static_cast<std::int64_t>(i < kSlots ? i : random() % (kSlots - 5));
      index[i] = slot;
      sums[slot] += src[i] = value_for(slot);
      ++counts[slot];
    }
    const Array<std::int64_t> out = on(old);
    ScatterOptions options;
    options.include_self = include_self;
    ASSERT_TRUE(is_ok(settle(scatter_mean(context(), out, on(index), on(src), options))));
    const Longs got = out.to_host();
    for (std::int64_t slot = 0; slot < kSlots; ++slot)
      EXPECT_EQ(got[slot], floored_mean(sums[slot], counts[slot])) << "slot " << slot;
  }
}

TEST_P(IntegerValues, AMeanOfNarrowIntegersTakesInAnyOldValue) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int64_t>::max();
  const Array<std::int64_t> out = on(Longs{kMost, -kMost});
  const Array<std::int32_t> src = on(std::vector<std::int32_t>{INT32_MAX, 5, INT32_MIN});
  ASSERT_TRUE(is_ok(settle(scatter_mean(context(), out, on(Longs{0, 0, 1}), src))));
  EXPECT_EQ(out.to_host(), (Longs{floored_mean(Wide{kMost} + INT32_MAX + 5, 3),
                                  floored_mean(Wide{-kMost} + INT32_MIN, 2)}));
}

View as_bools(const Array<std::uint8_t>& bytes) {
  View bools = bytes;
  bools.dtype = DType::boolean;
  return bools;
}

TEST_P(IntegerValues, AnyByteButZeroIsATrueBool) {
  const Array<std::uint8_t> bytes = on(Bytes{255, 2, 0, 128, 1});
  const Array<std::int64_t> index = on(Longs{0, 0, 0, 0, 0});
  const Array<std::int64_t> total = on(Longs{0});
  ASSERT_TRUE(is_ok(settle(scatter_add(context(), total, index, as_bools(bytes)))));
  EXPECT_EQ(total.to_host()[0], 4);

  BincountOptions weighted;
  weighted.weights = as_bools(bytes);
  ASSERT_TRUE(is_ok(settle(bincount(context(), total, index, weighted))));
  EXPECT_EQ(total.to_host()[0], 8);

  // A GPU's atomic reads a whole word, so the last cell's word lies within the array.
  const Array<std::uint8_t> cells = on(Bytes{255, 2, 2, 0, 4, 9, 9, 9});
  const Array<std::uint8_t> before = on(Bytes(5));
  const Array<std::int64_t> places = on(Longs{0, 1, 2, 3, 4});
  ASSERT_TRUE(is_ok(settle(fetch(context(), as_bools(before), as_bools(cells),
                                 view(places.data(), {5, 1}), as_bools(bytes), FetchOp::bit_xor))));
  EXPECT_EQ(before.to_host(), (Bytes{1, 1, 1, 0, 1}));
  EXPECT_EQ(cells.to_host(), (Bytes{0, 0, 1, 1, 0, 9, 9, 9}));
}

TEST(IntegerValuesOnTheHost, OneBoolIsFetchedByItsTruth) {
  std::uint8_t cell = 2;
  const std::uint8_t operand = 4;
  std::uint8_t before = 0;
  ASSERT_TRUE(is_ok(fetch_element(&before, &cell, DType::boolean, &operand, FetchOp::bit_and)));
  EXPECT_EQ(before, 1);
  EXPECT_EQ(cell, 1);
}

}  // namespace
}  // namespace strew::test
