// Seeded properties of scatter and gather, against a reference.
#include <gtest/gtest.h>
#include <string>

#include <cstdint>

#include "strew/tests/support/dry_run.h"
#include "strew/tests/support/property_fixture.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using Scattering = PropertyFixture;
INSTANTIATE_TEST_SUITE_P(All, Scattering, scatter_parameters(devices(), real_dtypes()),
                         JoinedName());

TEST_P(Scattering, MatchesTheReference) {
  int refused = 0;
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

    const auto call = [&](const Context& on) {
      return strew::scatter(on, device_out.view(), device_index.get(), device_src.view(), reduce,
                            options);
    };
    const std::string refusal = refusal_of(context(), call);
    const Status status = settle(call(context()));
    if (!refusal.empty()) {
      ASSERT_TRUE(is_refused(status, refusal, device_out.to_host(), out));
      ++refused;
      continue;
    }
    ASSERT_TRUE(is_ok(status));
    Tensor expected = out;
    const auto winners =
        reference_reduce(terms_of(index, src.values(), out.size()), reduce, options, expected);
    allow_positive_zeros(reduce, options, device_out.to_host(), expected);
    ASSERT_TRUE(same_result(device_out.to_host(), expected, out));
    if (options.positions) {
      ASSERT_EQ(positions.to_host().values(), winners);
    }
  }
  EXPECT_LE(refused, kTrials * 2 / 3);  // Or the strategy would hardly be tested.
}

using Gathering = PropertyFixture;
INSTANTIATE_TEST_SUITE_P(All, Gathering,
                         with_strategies<DType>(devices(), {Strategy::automatic},
                                                {DType::f64, DType::f32, DType::bf16, DType::u8}),
                         JoinedName());

TEST_P(Gathering, MatchesTheReference) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomIndex index = any_index();
    SCOPED_TRACE(index.describe());
    const Tensor src = values(dtype(), index.slot_shape, true);
    const Tensor out = values(dtype(), index.update_shape, false);
    const DeviceTensor device_out(device(), out);
    ASSERT_TRUE(
        is_ok(settle(gather(context(), device_out.view(), DeviceIndex(device(), index).get(),
                            DeviceTensor(device(), src).view(),
                            {index.dim, index.bounds, /*out_is_new=*/trial % 2 == 0}))));
    Tensor expected = out;
    for (std::int64_t i = 0; i < out.size(); ++i)
      expected.set_bits(i, index.targets[i] < 0 ? 0 : src.bits(index.targets[i]));
    ASSERT_EQ(device_out.to_host().storage(), expected.storage());
  }
}

}  // namespace
}  // namespace strew::test
