// Coordinates that the reduction flattens as it reads them.
#include <gtest/gtest.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

// A coordinate that the policy accepts, and its place on the axis, which is -1 if it is dropped.
std::pair<std::int64_t, std::int64_t> draw(Random& random, std::int64_t size, Bounds bounds) {
  const std::int64_t place = random.one_in(3) ? 0 : random.below(size);
  if (bounds == Bounds::error || !random.one_in(50)) return {place, place};
  if (bounds == Bounds::wrap) return {place - size, place};
  const bool clips = bounds == Bounds::clip;
  if (random.one_in(2)) return {place + size, clips ? size - 1 : -1};
  return {place - size, clips ? 0 : -1};
}

class Coordinates : public OnBackends<DType> {
 protected:
  void SetUp() override {
    OnBackends::SetUp();
    if (!IsSkipped() && !parameter<Backend>().has(Strategy::privatized))
      GTEST_SKIP() << "it always flattens them first";
  }

  // Adds 1, 2 or 3 to each column of the element at each row of `entries`.
  Status add(const DeviceTensor& out, const Sizes& entries, std::int64_t axes, std::int64_t width,
             Bounds bounds, DType index_dtype) {
    const auto updates = static_cast<std::int64_t>(entries.size()) / axes;
    Tensor src(parameter<DType>(), {updates, width});
    src.fill([i = 0]() mutable { return 1 + i++ % 3; });
    Tensor listed(index_dtype, {updates, axes});
    listed.fill([&, i = 0]() mutable { return entries[i++]; });
    const DeviceTensor values(device(), src);
    const DeviceTensor coordinates(device(), listed);
    return settle(scatter_add(context(), out.view(), Index::coordinates(coordinates.view()),
                              values.view(), {0, bounds, false, Strategy::privatized}));
  }
};
INSTANTIATE_TEST_SUITE_P(All, Coordinates,
                         testing::Combine(testing::ValuesIn(all_backends()),
                                          testing::Values(DType::f64, DType::f32, DType::i32)),
                         JoinedName());

TEST_P(Coordinates, MatchALoopUnderEachPolicy) {
  Random random{5};
  const std::vector<Sizes> shapes{{9}, {7, 5}, {3, 1, 4}, {300, 400}};
  for (int trial = 0; trial < 16; ++trial) {
    const Sizes& sizes = shapes[trial % 4];
    const auto bounds = static_cast<Bounds>(trial / 4);
    const auto width = random.among<std::int64_t>({1, 3});
    Sizes shape = sizes;
    shape.push_back(width);
    const Tensor zeros(parameter<DType>(), shape);
    std::vector<long double> expected(zeros.size());
    Sizes entries;
    for (std::int64_t e = 0; e < 20'011; ++e) {
      std::int64_t flat = 0;
      bool is_kept = true;
      for (const std::int64_t size : sizes) {
        const auto [entry, place] = draw(random, size, bounds);
        entries.push_back(entry);
        is_kept &= place >= 0;
        flat = flat * size + place;
      }
      for (std::int64_t f = 0; is_kept && f < width; ++f)
        expected[flat * width + f] += 1 + (e * width + f) % 3;
    }
    const DeviceTensor out(device(), zeros);
    ASSERT_TRUE(is_ok(add(out, entries, static_cast<std::int64_t>(sizes.size()), width, bounds,
                          random.among({DType::i32, DType::i64}))));
    EXPECT_EQ(out.to_host().values(), expected) << "trial " << trial;
  }
}

// Flattened, the bad coordinate would name an element that exists.
TEST_P(Coordinates, ABadOneIsNamed) {
  const Tensor zeros(parameter<DType>(), {4, 3, 1});
  const DeviceTensor out(device(), zeros);
  Sizes entries(10'000, 1);
  entries[7'001] = 3;
  EXPECT_TRUE(is_error(add(out, entries, 2, 1, Bounds::error, DType::i64),
                       Status::Code::out_of_range,
                       "index[7001] is 3, which is out of range for size 3"));
  if (device().is_cpu()) {
    EXPECT_EQ(out.to_host().storage(), zeros.storage());
  }
}

}  // namespace
}  // namespace strew::test
