// An index of u8, and values that repeat across each row, as in the histograms of gradient
// boosting.
#include <gtest/gtest.h>

#include <cstdint>

#include "strew/tests/support/reference_reduction.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using ByteIndex = OnBackends<DType, Strategy>;
INSTANTIATE_TEST_SUITE_P(All, ByteIndex,
                         with_strategies<DType>(all_backends(),
                                                {Strategy::automatic, Strategy::direct},
                                                {DType::f32, DType::f64, DType::bf16, DType::i32}),
                         JoinedName());

TEST_P(ByteIndex, ReducesAsAWiderIndexDoes) {
  Random random(8);
  for (int trial = 0; trial < 16; ++trial) {
    const auto rows = random.among<std::int64_t>({3, 700, 4'000});
    const auto width = random.among<std::int64_t>({1, 5, 16, 70});
    const auto slots = random.among<std::int64_t>({4, 200, 256, 300});
    const bool repeats = trial % 2 == 0;
    const bool is_by_element = trial % 8 != 7;
    const Reduce reduce = trial < 10 ? Reduce::sum : random.among({Reduce::max, Reduce::mean});
    Tensor index(trial % 8 == 4 ? DType::i32 : DType::u8,
                 is_by_element ? Sizes{rows, width} : Sizes{rows}, {}, trial % 3);
    index.fill([&] { return random.below(random.one_in(2) ? 5 : 256); });
    Tensor src(parameter<DType>(), {rows, width}, repeats ? Sizes{1, 0} : Sizes{});
    Tensor out(parameter<DType>(), {slots, width});
    for (Tensor* const tensor : {&src, &out}) tensor->fill([&] { return random.below(9) - 4; });
    ScatterOptions options{0, random.among({Bounds::drop, Bounds::clip}), false,
                           parameter<Strategy>()};
    if (random.one_in(2)) options.fill = 0;

    Terms terms(out.size());
    for (std::int64_t i = 0; i < src.size(); ++i) {
      auto slot = static_cast<std::int64_t>(index.value(is_by_element ? i : i / width));
      if (slot >= slots && options.bounds == Bounds::clip) slot = slots - 1;
      if (slot < slots) terms[slot * width + i % width].push_back({src.value(i), i / width});
    }
    const DeviceTensor result(device(), out);
    ASSERT_TRUE(
        is_ok(settle(strew::scatter(context(), result.view(), DeviceTensor(device(), index).view(),
                                    DeviceTensor(device(), src).view(), reduce, options))));
    Tensor expected = out;
    reference_reduce(terms, reduce, options, expected);
    ASSERT_TRUE(same_result(result.to_host(), expected, out)) << "trial " << trial;
  }
}

TEST_P(ByteIndex, ABadEntryIsNamed) {
  Tensor index(DType::u8, {3'000, 32});
  index.set_bits(32 * 2'000 + 5, 200);
  const DeviceTensor entries(device(), index);
  const DeviceTensor slots(device(), Tensor(parameter<DType>(), {9, 32}));
  const DeviceTensor updates(device(), Tensor(parameter<DType>(), index.shape()));
  const ScatterOptions options{0, Bounds::error, false, parameter<Strategy>()};
  EXPECT_TRUE(is_error(
      settle(scatter_add(context(), slots.view(), entries.view(), updates.view(), options)),
      Status::Code::out_of_range, "[64005] is 200"));
  EXPECT_TRUE(is_error(settle(gather(context(), updates.view(), entries.view(), slots.view())),
                       Status::Code::out_of_range, "[64005] is 200"));
}

}  // namespace
}  // namespace strew::test
