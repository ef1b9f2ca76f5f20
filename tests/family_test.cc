// Seeded properties: random index forms, layouts, dtypes, reductions and options, against a
// reference.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "strew/tests/support/random_index.h"
#include "strew/tests/support/reference_reduction.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

constexpr int kTrials = 60;

class Family : public OnBackends<DType, Strategy> {
 protected:
  [[nodiscard]] DType dtype() const { return parameter<DType>(); }
  [[nodiscard]] Strategy strategy() const { return parameter<Strategy>(); }
  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random() % limit); }

  RandomIndex any_index(IndexKind last = IndexKind::coordinates) {
    return random_index(random, last, strategy() == Strategy::segmented);
  }

  // Usually the suite's own.
  DType out_dtype() {
    if (below(3) != 0 || format_of(dtype()).bytes == 8) return dtype();
    const bool widest = format_of(dtype()).bytes == 4 || below(2) == 0;
    if (format_of(dtype()).is_float()) return widest ? DType::f64 : DType::f32;
    return widest ? DType::i64 : DType::i32;
  }

  // Their sums, and unless they are many their products, are exact in f32 in any order.
  Tensor values(DType dtype, const Sizes& shape, bool is_input, Reduce reduce = Reduce::sum,
                bool specials = true) {
    Tensor tensor = random_layout(random, dtype, shape, is_input);
    const bool is_float = format_of(dtype).is_float();
    tensor.fill([&]() -> long double {
      if (dtype == DType::boolean) return below(2);
      if (!is_float) return below(200) - 100;
      constexpr long double kSpecials[] = {NAN, -0.0L, 0, HUGE_VALL, -HUGE_VALL};
      if (specials && below(60) == 0) return kSpecials[below(5)];
      constexpr long double kFactors[] = {1, -1, 2, 0.5};
      return reduce == Reduce::mul ? kFactors[below(4)] : (below(33) - 16) / 4.0L;
    });
    return tensor;
  }

  ScatterOptions any_options(const RandomIndex& index) {
    ScatterOptions options{index.dim, index.bounds, index.sorted, strategy()};
    if (below(3) == 0) return options;
    options.include_self = below(2) == 0;
    if (below(3) == 0) options.fill = below(2) == 0 ? Fill(1) : Fill::identity();
    options.saturate = below(5) == 0;
    return options;
  }

  // A forced strategy may not apply to a layout, or to fused ops. Then the trial goes on without
  // it.
  template <class Call>
  Status run(ScatterOptions& options, Call call) {
    Status status = settle(call());
    if (status.code() != Status::Code::unimplemented) return status;
    ++unforced;
    options.strategy = Strategy::automatic;
    return settle(call());
  }

  std::mt19937_64 random{static_cast<std::uint64_t>(dtype()) * 8 + static_cast<int>(strategy())};
  int unforced = 0;
};

std::vector<DType> real_dtypes() {
  std::vector<DType> dtypes = value_dtypes();
  dtypes.insert(dtypes.end(), {DType::i8, DType::u8, DType::i16, DType::u16, DType::boolean,
                               DType::f8e4m3fnuz, DType::f8e5m2fnuz});
  return dtypes;
}

Terms terms_of(const RandomIndex& index, const std::vector<long double>& values,
               std::int64_t slots) {
  Terms terms(slots);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (index.targets[i] >= 0) terms[index.targets[i]].push_back({values[i], index.positions[i]});
  }
  return terms;
}

// A sum whose fill is zero may start from that, and then cannot be -0.
void allow_positive_zeros(Reduce reduce, const ScatterOptions& options, const Tensor& got,
                          Tensor& expected) {
  if (reduce != Reduce::sum || !options.fill || options.fill->kind != Fill::Kind::identity) return;
  for (std::int64_t i = 0; i < got.size(); ++i) {
    if (expected.value(i) == 0 && got.value(i) == 0 && !std::signbit(got.value(i)))
      expected.set_bits(i, 0);
  }
}

INSTANTIATE_TEST_SUITE_P(All, Family, scatter_parameters(devices(), real_dtypes()), JoinedName());

TEST_P(Family, Scatter) {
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

    ASSERT_TRUE(is_ok(run(options, [&] {
      return strew::scatter(context(), device_out.view(), device_index.get(), device_src.view(),
                            reduce, options);
    })));
    Tensor expected = out;
    const auto winners =
        reference_reduce(terms_of(index, src.values(), out.size()), reduce, options, expected);
    allow_positive_zeros(reduce, options, device_out.to_host(), expected);
    ASSERT_TRUE(same_result(device_out.to_host(), expected, out));
    if (options.positions) {
      ASSERT_EQ(positions.to_host().values(), winners);
    }
  }
  EXPECT_LE(unforced, strategy() == Strategy::partitioned ? kTrials * 2 / 3 : 0);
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
INSTANTIATE_TEST_SUITE_P(All, Messaging,
                         with_strategies<DType>(with_fused_ops(),
                                                {Strategy::automatic, Strategy::segmented},
                                                {DType::f64, DType::f32, DType::f16, DType::bf16,
                                                 DType::f8e4m3, DType::f8e5m2fnuz, DType::i32,
                                                 DType::i8}),
                         JoinedName());

TEST_P(Messaging, GatherScatter) {
  constexpr Reduce kReduces[] = {Reduce::sum, Reduce::mean, Reduce::min, Reduce::max};
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomIndex index = any_index(IndexKind::offsets_plan);
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << index.describe());
    const Sizes& shape = index.update_shape;
    const bool gathers = below(4) != 0;
    const bool weighs = format_of(dtype()).is_float() && below(4) != 0;
    Sizes src_shape = shape;
    if (gathers) src_shape[index.dim] = 1 + below(20);
    const std::int64_t rows = src_shape[index.dim];
    Tensor src_index = random_layout(random, DType::i32, {shape[index.dim]}, true);
    src_index.fill([&] { return stray_under(random, index.bounds, below(rows), rows); });
    const Sizes weight_shape(shape.begin() + index.dim,
                             shape.begin() + index.dim + 1 + below(shape.size() - index.dim));
    const Tensor weights = values(weighs && below(2) == 0 ? dtype() : DType::f32, weight_shape,
                                  true, Reduce::sum, false);
    const Tensor src = values(dtype(), src_shape, true);
    const Tensor out = values(out_dtype(), index.slot_shape, false);

    const DeviceTensor on[] = {
        {device(), out}, {device(), src}, {device(), src_index}, {device(), weights}};
    Messages messages;
    if (gathers) messages.src_index = on[2].view();
    if (weighs) messages.weights = on[3].view();
    const ScatterOptions options = any_options(index);
    ASSERT_TRUE(
        is_ok(settle(gather_scatter(context(), on[0].view(), DeviceIndex(device(), index).get(),
                                    on[1].view(), messages, kReduces[trial % 4], options))));

    Terms terms(out.size());
    for (std::size_t i = 0; i < index.targets.size(); ++i) {
      Sizes at = coordinates_of(i, shape);
      const long double weight =
          weighs ? weights.value(element_at({at.begin() + index.dim, at.end()}, weight_shape)) : 1;
      if (gathers)
        at[index.dim] = slot_under(index.bounds,
                                   static_cast<std::int64_t>(src_index.value(at[index.dim])), rows);
      if (index.targets[i] < 0 || at[index.dim] < 0) continue;
      terms[index.targets[i]].push_back({weight * src.value(element_at(at, src_shape)), 0});
    }
    Tensor expected = out;
    reference_reduce(terms, kReduces[trial % 4], options, expected);
    allow_positive_zeros(kReduces[trial % 4], options, on[0].to_host(), expected);
    ASSERT_TRUE(same_result(on[0].to_host(), expected, out));
  }
}

class Statistics : public Family {
 protected:
  // Within one rounding to the output, and what f32 or f64 arithmetic adds.
  static testing::AssertionResult is_near(const Tensor& got, std::int64_t i, long double expected) {
    const NumberFormat& format = got.format();
    const long double slack =
        std::ldexp(1.0L, -format.mantissa_bits) + (format.bytes == 8 ? 1e-13L : 2e-5L);
    const bool near =
        std::abs(got.value(i) - expected) <= slack * std::max(std::abs(expected), 1.0L);
    return testing::AssertionResult(near || format.same(got.bits(i), format.encode(expected)))
           << "element " << i << " is " << got.value(i) << ", not " << expected;
  }

  static long double log_sum_exp(const std::vector<Term>& terms) {
    long double sum = 0;
    for (const Term& term : terms) sum += std::exp(term.value);
    return std::log(sum);
  }

  static long double variance(const std::vector<Term>& terms, long double correction) {
    long double sum = 0;
    long double squares = 0;
    const auto count = static_cast<long double>(terms.size());
    for (const Term& term : terms) sum += term.value;
    for (const Term& term : terms) squares += std::pow(term.value - sum / count, 2);
    return squares / (count - correction);
  }
};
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
    const Terms terms = terms_of(index, src.values(), Tensor(DType::u8, index.slot_shape).size());
    std::vector<long double> totals;
    for (const auto& slot : terms) totals.push_back(log_sum_exp(slot));
    const Tensor got = out.to_host();
    for (std::int64_t i = 0; i < src.size(); ++i) {
      const long double log =
          index.targets[i] < 0 ? -HUGE_VALL : src.value(i) - totals[index.targets[i]];
      ASSERT_TRUE(is_near(got, i, logarithm ? log : std::exp(log)));
    }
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
    const Tensor got = out.to_host();
    const Terms terms = terms_of(index, src.values(), got.size());
    for (std::int64_t i = 0; i < got.size(); ++i) {
      const long double value =
          trial % 2 == 0 ? log_sum_exp(terms[i]) : variance(terms[i], options.correction);
      ASSERT_TRUE(is_near(got, i, terms[i].empty() ? 7 : value));
    }
  }
}

}  // namespace
}  // namespace strew::test
