// Inputs large enough that GPU threads loop and tiles grow, against a plain integer loop.
#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using support::Array;
using support::Law;

class ScatterScale : public ScatterFixture {
 protected:
  template <class T>
  void expect_sums(Law law, std::int64_t updates, std::int64_t width, std::int64_t slots) {
    const Sizes index = usable(support::make_index(law, updates, slots, 7));
    std::vector<T> src(updates * width);
    std::vector<int> sums(slots * width);
    for (std::int64_t i = 0; i < updates * width; ++i) {
      const int value = static_cast<int>(random()() % 7) - 3;
      src[i] = T(static_cast<float>(value));
      sums[index[i / width] * width + i % width] += value;
    }
    const Array<T> out(device(), std::vector<T>(sums.size()));
    const Array<T> device_src(device(), src);
    const Array<std::int64_t> device_index(device(), index);
    ASSERT_TRUE(is_ok(settle(scatter_add(context(), view(out.data(), {slots, width}), device_index,
                                         view(device_src.data(), {updates, width}),
                                         {0, Bounds::error, false, strategy()}))));
    const std::vector<T> got = out.to_host();
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const long double expected = sums[i] == 0 ? 0 : format().decode(format().encode(sums[i]));
      ASSERT_EQ(static_cast<float>(got[i]), expected) << i;
    }
  }

  void expect_sums(Law law, std::int64_t updates, std::int64_t width, std::int64_t slots) {
    if (dtype() == DType::f32) return expect_sums<float>(law, updates, width, slots);
    expect_sums<bf16>(law, updates, width, slots);
  }
};
INSTANTIATE_TEST_SUITE_P(All, ScatterScale,
                         scatter_parameters(devices(), {DType::f32, DType::bf16}), JoinedName());

TEST_P(ScatterScale, ScalarsIntoFewSlots) { expect_sums(Law::uniform, 2'000'003, 1, 1000); }
TEST_P(ScatterScale, ScalarsIntoManySlots) { expect_sums(Law::zipf, 1'500'001, 1, 300'000); }
TEST_P(ScatterScale, WideRows) { expect_sums(Law::zipf, 20'011, 256, 500); }

// Three digits of the CPU's sort, and a wide copy that would dwarf the updates.
TEST_P(ScatterScale, FarMoreSlotsThanUpdates) { expect_sums(Law::uniform, 1001, 1, 5'000'000); }

}  // namespace
}  // namespace strew::test
