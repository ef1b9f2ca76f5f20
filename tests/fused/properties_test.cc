// Seeded properties of the fused ops, against a reference.
#include <gtest/gtest.h>

#include <vector>

#include "strew/tests/support/property_fixture.h"
#include "strew/tests/support/reference_statistics.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using Messaging = PropertyFixture;
auto messaging(const std::vector<Backend>& backends, const std::vector<Strategy>& strategies) {
  return with_strategies<DType>(backends, strategies,
                                {DType::f64, DType::f32, DType::f16, DType::bf16, DType::f8e4m3,
                                 DType::f8e5m2fnuz, DType::i32, DType::i8});
}
INSTANTIATE_TEST_SUITE_P(All, Messaging,
                         messaging(with_fused_ops(), {Strategy::automatic, Strategy::segmented}),
                         JoinedName());
// These are all among the CPU's choices.
INSTANTIATE_TEST_SUITE_P(Cpu, Messaging,
                         messaging({devices().front()},
                                   {Strategy::direct, Strategy::privatized, Strategy::grouped}),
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

using Statistics = PropertyFixture;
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
