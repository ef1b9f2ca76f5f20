// The step that applies the options and rounds each slot, on every vector width.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>

#include "strew/tests/support/random_calls.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using Epilogue = OnBackends<DType>;
INSTANTIATE_TEST_SUITE_P(All, Epilogue,
                         testing::Combine(testing::ValuesIn(all_backends()),
                                          testing::ValuesIn(float_dtypes())),
                         JoinedName());

// With one update or none for each slot, the accumulators are exact whatever the values' bits.
TEST_P(Epilogue, TakesAnyBitsAndLeavesUntouchedOnesAlone) {
  constexpr std::int64_t kSlots = 90;
  Random random(1);
  for (int trial = 0; trial < 24; ++trial) {
    const auto width = random.among<std::int64_t>({1, 1, 3, 37});
    const auto reduce = random.among({Reduce::min, Reduce::max, Reduce::mean});
    ScatterOptions options;
    options.include_self = reduce == Reduce::mean && parameter<DType>() != DType::f64;
    if (random.one_in(3)) options.fill = 1;
    Sizes slots;
    for (std::int64_t slot = 0; slot < kSlots; ++slot) {
      if (!random.one_in(4)) slots.push_back(slot);
    }
    Tensor out(parameter<DType>(), {kSlots, width});
    Tensor src(parameter<DType>(), {static_cast<std::int64_t>(slots.size()), width});
    for (Tensor* const tensor : {&out, &src}) {
      for (std::int64_t i = 0; i < tensor->size(); ++i) tensor->set_bits(i, random());
    }
    Terms terms(out.size());
    for (std::int64_t i = 0; i < src.size(); ++i)
      terms[slots[i / width] * width + i % width].push_back({src.value(i), i / width});

    const DeviceTensor result(device(), out);
    ASSERT_TRUE(is_ok(settle(strew::scatter(context(), result.view(), on(slots),
                                            DeviceTensor(device(), src).view(), reduce, options))));
    Tensor expected = out;
    reference_reduce(terms, reduce, options, expected);
    ASSERT_TRUE(same_result(result.to_host(), expected, out)) << "trial " << trial;
  }
}

using NarrowEpilogue = OnBackends<DType>;
INSTANTIATE_TEST_SUITE_P(All, NarrowEpilogue,
                         testing::Combine(testing::ValuesIn(all_backends()),
                                          testing::Values(DType::f16, DType::bf16)),
                         JoinedName());

// The mean is just above a tie. Rounded to f32 first, it would land on the tie and go down.
TEST_P(NarrowEpilogue, RoundsAMeanOnce) {
  constexpr std::int64_t kWidth = 19;
  const long double half_ulp = parameter<DType>() == DType::f16 ? 0.5 : 4;
  Tensor out(parameter<DType>(), {1, kWidth});
  out.fill([] { return 1024; });
  Tensor src(parameter<DType>(), {3, kWidth});
  src.fill([&, i = 0]() mutable {
    const long double rows[] = {half_ulp, std::ldexp(half_ulp, -20), 0};
    return rows[i++ / kWidth];
  });
  const DeviceTensor result(device(), out);
  ASSERT_TRUE(is_ok(settle(scatter_mean(context(), result.view(), on(Sizes{0, 0, 0}),
                                        DeviceTensor(device(), src).view()))));
  EXPECT_EQ(result.to_host().values(), std::vector<long double>(kWidth, 256 + half_ulp / 2));
}

}  // namespace
}  // namespace strew::test
