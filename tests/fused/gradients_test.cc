// The gradients of the scatters and statistics, against their definitions.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "strew/tests/support/property_fixture.h"
#include "strew/tests/support/reference_gradients.h"
#include "strew/tests/support/reference_statistics.h"

namespace strew::test {
namespace {

class Gradients : public PropertyFixture {
 protected:
  // A few are large enough for several blocks and threads, and some of those have an index for each
  // group of batches.
  RandomIndex index_for(int trial, IndexKind last) {
    if (trial % 19 == 9) return grouped_index();
    return random_index(random, last, false, trial % 5 == 0 ? Largest{200, 1500, 20} : Largest{});
  }

  Tensor finite(DType of, const Sizes& shape) {
    return random_values(random, of, shape, true, Reduce::sum, /*specials=*/false);
  }

  DeviceTensor blank(const Sizes& shape) { return {device(), values(dtype(), shape, false)}; }

 private:
  RandomIndex grouped_index() {
    const std::int64_t channels = 5 + below(3);
    const std::int64_t points = 1700;
    const std::int64_t slots = 1 + below(500);
    RandomIndex index{IndexKind::elements,  Bounds::drop,          2,
                      {2, channels, slots}, {2, channels, points}, {DType::i64, {2, 1, points}}};
    index.entries.fill([&] { return below(slots + 1); });
    for (std::int64_t batch = 0; batch < 2 * channels; ++batch) {
      for (std::int64_t point = 0; point < points; ++point) {
        const auto slot =
            static_cast<std::int64_t>(index.entries.value(batch / channels * points + point));
        index.targets.push_back(slot < slots ? batch * slots + slot : -1);
        index.positions.push_back(point);
      }
    }
    return index;
  }
};
INSTANTIATE_TEST_SUITE_P(All, Gradients,
                         with_strategies<DType>(with_fused_ops(), {Strategy::automatic},
                                                {DType::f64, DType::f32, DType::bf16,
                                                 DType::f8e5m2fnuz}),
                         JoinedName());

TEST_P(Gradients, OfScatters) {
  constexpr Reduce kReduces[] = {Reduce::sum, Reduce::mean, Reduce::min, Reduce::max, Reduce::mul};
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomIndex index = index_for(trial, IndexKind::coordinates);
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << index.describe());
    const Reduce reduce = kReduces[(trial + trial / 5) % 5];
    const ScatterGradientOptions options{index.dim, index.bounds, below(2) == 0,
                                         below(3) == 0 ? Nan::skip : Nan::propagate};
    const Tensor src = random_values(random, dtype(), index.update_shape, true, reduce);
    const Tensor old = random_values(random, out_dtype(), index.slot_shape, false, reduce);
    const Tensor gradient = finite(old.dtype(), index.slot_shape);
    ScatterOptions forward;
    forward.include_self = options.include_self;
    forward.nan = options.nan;
    Tensor result = old;
    reference_reduce(terms_of(index, src.values(), old.size()), reduce, forward, result);

    const DeviceTensor on[] = {
        {device(), src}, {device(), result}, {device(), old}, {device(), gradient}};
    const DeviceTensor of_src = blank(index.update_shape);
    const DeviceTensor of_out = blank(index.slot_shape);
    ScatterGradients out{of_src.view()};
    if (below(3) != 0) out.of_out = of_out.view();
    ASSERT_TRUE(is_ok(
        settle(scatter_gradients(context(), out, on[3].view(), DeviceIndex(device(), index).get(),
                                 reduce, {on[0].view(), on[1].view(), on[2].view()}, options))));

    const ReferenceGradients expected =
        reference_scatter_gradients(index, gradient, reduce, src, old, options);
    ASSERT_TRUE(is_near(of_src.to_host(), expected.of_src));
    ASSERT_TRUE(!out.of_out || is_near(of_out.to_host(), expected.of_out));
  }
}

// The first slot's partial products leave the range, the second's factors are nearly 1 and many,
// and the rest have every mantissa.
TEST_P(Gradients, OfProductsKeepTheirPrecisionAndRange) {
  if (size_of(dtype()) < 4) GTEST_SKIP() << "its rounding would hide the error";
  constexpr std::int64_t kEach = 20'000;
  constexpr std::int64_t kSlots = 2 + kEach / 8;
  const bool is_f64 = dtype() == DType::f64;
  const long double huge = is_f64 ? 1e300L : 1e37L;
  RandomIndex index{IndexKind::line, Bounds::error, 0,
                    {kSlots},        {3 * kEach},   {DType::i64, {3 * kEach}}};
  Tensor src(dtype(), index.update_shape);
  for (std::int64_t i = 0; i < 3 * kEach; ++i) {
    const std::int64_t slot = i < 20 ? 0 : (i < 2 * kEach ? 1 : 2 + below(kSlots - 2));
    const long double factors[] = {i < 10 ? huge : 1 / huge, 1.0001L,
                                   (below(1 << 30) - (1 << 29)) / 1e8L};
    index.entries.set_bits(i, slot);
    index.targets.push_back(slot);
    src.set_bits(i, src.format().encode(factors[std::min<std::int64_t>(slot, 2)]));
  }
  Tensor gradient(dtype(), index.slot_shape);
  gradient.fill([] { return 1; });
  ScatterGradientOptions with_fill;
  with_fill.include_self = false;
  const DeviceTensor of_src = blank(index.update_shape);
  ASSERT_TRUE(is_ok(
      settle(scatter_gradients(context(), {of_src.view()}, DeviceTensor(device(), gradient).view(),
                               DeviceIndex(device(), index).get(), Reduce::mul,
                               {DeviceTensor(device(), src).view()}, with_fill))));
  const std::vector<long double> expected =
      reference_scatter_gradients(index, gradient, Reduce::mul, src, gradient, with_fill).of_src;
  const Tensor found = of_src.to_host();
  for (std::int64_t i = 0; i < found.size(); ++i)
    ASSERT_LE(std::abs(found.value(i) - expected[i]),
              std::abs(expected[i]) * (is_f64 ? 1e-14L : 1e-7L))
        << i;
}

TEST_P(Gradients, OfSoftmax) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomIndex index = index_for(trial, IndexKind::elements);
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << index.describe());
    const StatisticOptions options{index.dim, index.bounds,   index.sorted, 0,
                                   0,         trial % 2 == 0, below(3) == 0};
    const Tensor src = finite(dtype(), index.update_shape);
    const Tensor gradient = finite(dtype(), index.update_shape);
    const std::int64_t slots = index.slot_shape[index.dim];
    const DeviceIndex on_device(device(), index);
    // A narrow result would add its own rounding to the gradient's.
    const DType wide = dtype() == DType::f64 ? DType::f64 : DType::f32;
    const DeviceTensor result(device(), random_layout(random, wide, index.update_shape, false));
    ASSERT_TRUE(is_ok(settle(scatter_softmax(context(), result.view(), on_device.get(),
                                             DeviceTensor(device(), src).view(), slots, options))));
    ASSERT_TRUE(is_near(result.to_host(), reference_softmax(index, src, options.logarithm)));

    const DeviceTensor of_src = blank(index.update_shape);
    ASSERT_TRUE(is_ok(settle(
        scatter_softmax_gradient(context(), of_src.view(), DeviceTensor(device(), gradient).view(),
                                 on_device.get(), result.view(), slots, options))));
    ASSERT_TRUE(is_near(of_src.to_host(),
                        reference_softmax_gradient(index, gradient, src, options.logarithm)));
  }
}

TEST_P(Gradients, OfLogSumExpAndVariance) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomIndex index = index_for(trial, IndexKind::coordinates);
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << index.describe());
    const bool is_variance = trial % 2 == 0;
    const StatisticOptions options{
        index.dim, index.bounds, index.sorted, 0, static_cast<double>(below(2)),
        false,     below(3) == 0};
    const Tensor src = finite(dtype(), index.update_shape);
    const Tensor gradient = finite(dtype(), index.slot_shape);
    const DeviceTensor on[] = {{device(), src}, {device(), gradient}};
    const DeviceIndex on_device(device(), index);
    const DeviceTensor result = blank(index.slot_shape);
    ASSERT_TRUE(is_ok(settle((is_variance ? scatter_var : scatter_logsumexp)(
        context(), result.view(), on_device.get(), on[0].view(), options))));
    ASSERT_TRUE(is_near(result.to_host(),
                        is_variance ? reference_variance(index, src, 0, options.correction)
                                    : reference_logsumexp(index, src, 0)));

    const DeviceTensor of_src = blank(index.update_shape);
    ASSERT_TRUE(is_ok(settle((is_variance ? scatter_var_gradient : scatter_logsumexp_gradient)(
        context(), of_src.view(), on[1].view(), on_device.get(), on[0].view(), options))));
    ASSERT_TRUE(is_near(of_src.to_host(),
                        is_variance
                            ? reference_variance_gradient(index, gradient, src, options.correction)
                            : reference_logsumexp_gradient(index, gradient, src)));
  }
}

// The reference sees each NaN as an update that is dropped.
TEST_P(Gradients, OfAVarianceThatSkipsNan) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomIndex index = index_for(trial, IndexKind::coordinates);
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << index.describe());
    const StatisticOptions options{
        index.dim, index.bounds,  index.sorted, 7, static_cast<double>(below(2)),
        false,     below(3) == 0, Nan::skip};
    Tensor src = finite(dtype(), index.update_shape);
    for (std::int64_t i = 0; i < src.size(); ++i) {
      if (below(1 + trial % 4) == 0) src.set_bits(i, Tensor::of(dtype(), {NAN}).bits(0));
    }
    RandomIndex dropping = index;
    for (std::int64_t i = 0; i < src.size(); ++i) {
      if (std::isnan(src.value(i))) dropping.targets[i] = -1;
    }
    const Tensor gradient = finite(dtype(), index.slot_shape);
    const DeviceTensor on[] = {{device(), src}, {device(), gradient}};
    const DeviceIndex on_device(device(), index);
    const DeviceTensor result = blank(index.slot_shape);
    const DeviceTensor of_src = blank(index.update_shape);
    ASSERT_TRUE(
        is_ok(scatter_var(context(), result.view(), on_device.get(), on[0].view(), options)));
    ASSERT_TRUE(is_ok(settle(scatter_var_gradient(context(), of_src.view(), on[1].view(),
                                                  on_device.get(), on[0].view(), options))));
    ASSERT_TRUE(
        is_near(result.to_host(), reference_variance(dropping, src, 7, options.correction)));
    ASSERT_TRUE(is_near(of_src.to_host(),
                        reference_variance_gradient(dropping, gradient, src, options.correction)));
  }
}

TEST(GradientErrors, OnlyTheVarianceSkipsNan) {
  const Context context = Context::cpu();
  const std::vector<float> src = {1};
  const std::vector<std::int64_t> index = {0};
  std::vector<float> out = {7};
  StatisticOptions options;
  options.nan = Nan::skip;
  for (const Status& status : {scatter_softmax(context, out, index, src, 1, options),
                               scatter_logsumexp(context, out, index, src, options),
                               scatter_softmax_gradient(context, out, src, index, src, 1, options),
                               scatter_logsumexp_gradient(context, out, src, index, src, options)})
    EXPECT_TRUE(is_error(status, Status::Code::invalid_argument, "cannot skip NaN"));
  EXPECT_EQ(out[0], 7);
}

TEST(GradientErrors, NameWhatIsMissingAndWriteNothing) {
  const Context context = Context::cpu();
  const std::vector<float> src = {1, 5, 5};
  const std::vector<float> best = {1, 5};
  const std::vector<float> gradient = {10, 20};
  std::vector<std::int64_t> index = {0, 1, 2};
  std::vector<float> of_src(3, 7);
  ScatterGradientOptions with_fill;
  with_fill.include_self = false;
  const auto of = [&](Reduce reduce, const ScatterTensors& forward,
                      const ScatterGradientOptions& options) {
    return scatter_gradients(context, {of_src}, gradient, index, reduce, forward, options);
  };
  constexpr auto kInvalid = Status::Code::invalid_argument;
  EXPECT_TRUE(is_error(of(Reduce::assign, {}, {}), kInvalid, "no gradient for reduction"));
  EXPECT_TRUE(is_error(of(Reduce::mul, {}, with_fill), kInvalid, "need the scatter's src"));
  EXPECT_TRUE(is_error(of(Reduce::mul, {src}, {}), kInvalid, "needs the old values"));
  EXPECT_TRUE(is_error(of(Reduce::max, {src}, with_fill), kInvalid, "src and result"));
  EXPECT_TRUE(is_error(of(Reduce::max, {src, best}, {}), kInvalid, "needs the old values"));
  EXPECT_TRUE(is_error(of(Reduce::max, {best, best}, with_fill), kInvalid, "shape of of_src"));
  EXPECT_TRUE(is_error(of(Reduce::sum, {}, {0, Bounds::error, true, Nan::skip}), kInvalid, "src"));
  for (const Reduce reduce : {Reduce::sum, Reduce::mean, Reduce::max, Reduce::mul}) {
    EXPECT_TRUE(
        is_error(of(reduce, {src, best}, with_fill), Status::Code::out_of_range, "index[2]"));
  }
  EXPECT_EQ(of_src, std::vector<float>(3, 7));

  index[2] = 1;
  ASSERT_TRUE(is_ok(of(Reduce::max, {src, best}, with_fill)));
  EXPECT_EQ(of_src, (std::vector<float>{10, 10, 10}));
}

}  // namespace
}  // namespace strew::test
