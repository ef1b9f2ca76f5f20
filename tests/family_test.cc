// Seeded properties: random index forms, layouts, dtypes, reductions and options, against a
// reference.
#include <gtest/gtest.h>

#include <cstdint>
#include <vector>

#include "strew/tests/support/random_calls.h"
#include "strew/tests/support/reference_statistics.h"
#include "strew/tests/support/scatter_fixture.h"
#include "strew/tests/support/strategy_rules.h"

namespace strew::test {
namespace {

constexpr int kTrials = 60;

class Family : public OnBackends<DType, Strategy> {
 protected:
  [[nodiscard]] DType dtype() const { return parameter<DType>(); }
  [[nodiscard]] Strategy strategy() const { return parameter<Strategy>(); }
  std::int64_t below(std::int64_t limit) { return random.below(limit); }

  RandomIndex any_index(IndexKind last = IndexKind::coordinates) {
    return random_index(random, last, strategy() == Strategy::segmented);
  }

  DType out_dtype() { return random_out_dtype(random, dtype()); }
  Tensor values(DType dtype, const Sizes& shape, bool is_input, Reduce reduce = Reduce::sum) {
    return random_values(random, dtype, shape, is_input, reduce);
  }
  ScatterOptions any_options(const RandomIndex& index) {
    return random_options(random, index, strategy());
  }

  Random random{static_cast<std::uint64_t>(dtype()) * 8 + static_cast<int>(strategy())};
};

INSTANTIATE_TEST_SUITE_P(All, Family, scatter_parameters(devices(), real_dtypes()), JoinedName());

TEST_P(Family, Scatter) {
  int unforced = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomIndex index = any_index();
    auto reduce = static_cast<Reduce>(trial % 6);
    if (dtype() == DType::boolean && reduce == Reduce::mean) reduce = Reduce::sum;
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << index.describe());
    const Tensor src = values(dtype(), index.update_shape, true, reduce);
    const Tensor out = values(out_dtype(), index.slot_shape, false, reduce);
    const DeviceTensor device_src(device(), src);
    const DeviceTensor device_out(device(), out);
    const DeviceTensor positions(device(),
                                 random_layout(random, DType::i64, index.slot_shape, false));
    const DeviceIndex device_index(device(), index);
    ScatterOptions options = any_options(index);
    options.nan = below(4) == 0 ? Nan::skip : Nan::propagate;
    if ((reduce == Reduce::min || reduce == Reduce::max) && below(2) == 0)
      options.positions = positions.view();

    ASSERT_TRUE(is_ok(unforced_if_excused(options, scatter_traits(out, src, index), [&] {
      return settle(strew::scatter(context(), device_out.view(), device_index.get(),
                                   device_src.view(), reduce, options));
    })));
    unforced += options.strategy != strategy();
    Tensor expected = out;
    const auto winners =
        reference_reduce(terms_of(index, src.values(), out.size()), reduce, options, expected);
    allow_positive_zeros(reduce, options, device_out.to_host(), expected);
    ASSERT_TRUE(same_result(device_out.to_host(), expected, out));
    if (options.positions) {
      ASSERT_EQ(positions.to_host().values(), winners);
    }
  }
  EXPECT_LE(unforced, kTrials * 2 / 3);  // Or the strategy would hardly be tested.
}

using AnyStrategy = Family;
INSTANTIATE_TEST_SUITE_P(All, AnyStrategy,
                         with_strategies<DType>(devices(), {Strategy::automatic},
                                                {DType::f64, DType::f32, DType::bf16, DType::u8}),
                         JoinedName());

TEST_P(AnyStrategy, Gather) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomIndex index = any_index();
    SCOPED_TRACE(index.describe());
    const Tensor src = values(dtype(), index.slot_shape, true);
    const Tensor out = values(dtype(), index.update_shape, false);
    const DeviceTensor device_out(device(), out);
    ASSERT_TRUE(
        is_ok(settle(gather(context(), device_out.view(), DeviceIndex(device(), index).get(),
                            DeviceTensor(device(), src).view(), {index.dim, index.bounds}))));
    Tensor expected = out;
    for (std::int64_t i = 0; i < out.size(); ++i)
      expected.set_bits(i, index.targets[i] < 0 ? 0 : src.bits(index.targets[i]));
    ASSERT_EQ(device_out.to_host().storage(), expected.storage());
  }
}

using Messaging = Family;
auto messaging(const std::vector<Backend>& backends, const std::vector<Strategy>& strategies) {
  return with_strategies<DType>(backends, strategies,
                                {DType::f64, DType::f32, DType::f16, DType::bf16, DType::f8e4m3,
                                 DType::f8e5m2fnuz, DType::i32, DType::i8});
}
INSTANTIATE_TEST_SUITE_P(All, Messaging,
                         messaging(with_fused_ops(), {Strategy::automatic, Strategy::segmented}),
                         JoinedName());
// These are both among the CPU's choices. A GPU always takes runs.
INSTANTIATE_TEST_SUITE_P(Cpu, Messaging,
                         messaging({devices().front()}, {Strategy::direct, Strategy::grouped}),
                         JoinedName());

TEST_P(Messaging, GatherScatter) {
  constexpr Reduce kReduces[] = {Reduce::sum, Reduce::mean, Reduce::min, Reduce::max};
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomIndex index = any_index(IndexKind::offsets_plan);
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << index.describe());
    const RandomMessages given = random_messages(random, index, dtype());
    const Tensor out = values(out_dtype(), index.slot_shape, false);

    const DeviceTensor on[] = {{device(), out},
                               {device(), given.src},
                               {device(), given.src_index},
                               {device(), given.weights}};
    Messages messages;
    if (given.gathers) messages.src_index = on[2].view();
    if (given.weighs) messages.weights = on[3].view();
    const ScatterOptions options = any_options(index);
    ASSERT_TRUE(
        is_ok(settle(gather_scatter(context(), on[0].view(), DeviceIndex(device(), index).get(),
                                    on[1].view(), messages, kReduces[trial % 4], options))));

    Tensor expected = out;
    reference_reduce(given.terms(index, out.size()), kReduces[trial % 4], options, expected);
    allow_positive_zeros(kReduces[trial % 4], options, on[0].to_host(), expected);
    ASSERT_TRUE(same_result(on[0].to_host(), expected, out));
  }
}

using Statistics = Family;
INSTANTIATE_TEST_SUITE_P(All, Statistics,
                         with_strategies<DType>(with_fused_ops(), {Strategy::automatic},
                                                {DType::f64, DType::f32, DType::f16, DType::bf16,
                                                 DType::f8e4m3fnuz}),
                         JoinedName());

TEST_P(Statistics, Softmax) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomIndex index = any_index(IndexKind::elements);
    SCOPED_TRACE(index.describe());
    const Tensor src = values(dtype(), index.update_shape, true);
    const DeviceTensor out(device(), values(out_dtype(), index.update_shape, false));
    const bool logarithm = trial % 2 == 0;
    ASSERT_TRUE(is_ok(
        settle(scatter_softmax(context(), out.view(), DeviceIndex(device(), index).get(),
                               DeviceTensor(device(), src).view(), index.slot_shape[index.dim],
                               {index.dim, index.bounds, index.sorted, 0, 0, logarithm}))));
    ASSERT_TRUE(is_near(out.to_host(), reference_softmax(index, src, logarithm)));
  }
}

TEST_P(Statistics, LogSumExpAndVariance) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomIndex index = any_index();
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << index.describe());
    const Tensor src = values(dtype(), index.update_shape, true);
    const DeviceTensor out(device(), values(out_dtype(), index.slot_shape, false));
    const StatisticOptions options{index.dim, index.bounds, index.sorted, /*fill=*/7,
                                   /*correction=*/trial % 4 < 2 ? 0.0 : 1.0};
    const auto op = trial % 2 == 0 ? scatter_logsumexp : scatter_var;
    ASSERT_TRUE(is_ok(settle(op(context(), out.view(), DeviceIndex(device(), index).get(),
                                DeviceTensor(device(), src).view(), options))));
    ASSERT_TRUE(is_near(out.to_host(),
                        trial % 2 == 0 ? reference_logsumexp(index, src, 7)
                                       : reference_variance(index, src, 7, options.correction)));
  }
}

}  // namespace
}  // namespace strew::test
