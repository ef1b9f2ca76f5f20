// Exact sums against the big-integer reference, over index forms, layouts and options.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "strew/tests/support/big_sum.h"
#include "strew/tests/support/dry_run.h"
#include "strew/tests/support/hard_terms.h"
#include "strew/tests/support/random_index.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using support::Array;

constexpr int kTrials = 24;

class Exact : public OnBackends<DType, Strategy> {
 protected:
  [[nodiscard]] DType dtype() const { return parameter<DType>(); }
  [[nodiscard]] Strategy strategy() const { return parameter<Strategy>(); }
  std::int64_t below(std::int64_t limit) { return random.below(limit); }
  Hardship any_hardship() { return static_cast<Hardship>(below(kHardships)); }

  DType out_dtype() {
    const DType wider[] = {DType::f64, DType::f32, DType::f16, DType::bf16};
    const DType other = wider[below(4)];
    return below(2) == 0 && size_of(other) > size_of(dtype()) ? other : dtype();
  }

  // The elements with one target make one hard list.
  void make_hard(Tensor& tensor, const Sizes& targets, std::int64_t slots) {
    std::vector<Sizes> members(slots + 1);
    for (std::int64_t i = 0; i < tensor.size(); ++i) members[targets[i] + 1].push_back(i);
    const Hardship common = any_hardship();
    const bool mixed = below(2) == 0;
    for (const Sizes& elements : members) {
      const auto terms = hard_terms(random, tensor.format(), mixed ? any_hardship() : common,
                                    static_cast<std::int64_t>(elements.size()));
      for (std::size_t i = 0; i < terms.size(); ++i) tensor.set_bits(elements[i], terms[i]);
    }
  }

  // Zeros leave the terms' own ties as they are.
  Tensor any_out(const Sizes& shape) {
    Tensor out = random_layout(random, out_dtype(), shape, false);
    const auto bits = hard_terms(random, out.format(),
                                 below(2) == 0 ? Hardship::zeros : any_hardship(), out.size());
    for (std::int64_t i = 0; i < out.size(); ++i) out.set_bits(i, bits[i]);
    return out;
  }

  ScatterOptions any_options(const RandomIndex& index) {
    ScatterOptions options{index.dim, index.bounds, index.sorted, strategy()};
    options.exact = true;
    if (below(2) == 0) return options;
    options.include_self = below(2) == 0;
    if (below(3) == 0) options.fill = 1;
    options.saturate = below(4) == 0;
    return options;
  }

  // Every bit must match, those of NaNs and of the guards too.
  static testing::AssertionResult matches(const Tensor& got, std::vector<BigSum> sums,
                                          Tensor expected, Reduce reduce,
                                          const ScatterOptions& options) {
    const NumberFormat& format = expected.format();
    for (std::int64_t i = 0; i < expected.size(); ++i) {
      if (sums[i].terms() == 0) {
        if (options.fill) expected.set_bits(i, format.encode(options.fill->real));
      } else {
        if (options.include_self && !options.fill) sums[i].add(expected.value(i));
        expected.set_bits(i, sums[i].rounded(format, reduce == Reduce::mean ? sums[i].terms() : 1,
                                             options.saturate && format.bytes < 4));
      }
      if (got.bits(i) != expected.bits(i)) {
        return testing::AssertionFailure()
               << format << " element " << i << ", of " << sums[i].terms() << " terms, is 0x"
               << (testing::Message() << std::hex << got.bits(i) << ", not 0x" << expected.bits(i));
      }
    }
    return testing::AssertionResult(got.storage() == expected.storage()) << "a guard has changed";
  }

  Random random{static_cast<std::uint64_t>(dtype()) * 8 + static_cast<int>(strategy())};
};

std::vector<DType> every_float() {
  std::vector<DType> dtypes = float_dtypes();
  dtypes.push_back(DType::f8e4m3fnuz);
  return dtypes;
}

INSTANTIATE_TEST_SUITE_P(All, Exact, scatter_parameters(devices(), every_float()), JoinedName());

TEST_P(Exact, EveryIndexForm) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const RandomIndex index =
        random_index(random, IndexKind::coordinates, strategy() == Strategy::segmented);
    SCOPED_TRACE(testing::Message() << "trial " << trial << ", " << index.describe());
    const Tensor out = any_out(index.slot_shape);
    Tensor src = random_layout(random, dtype(), index.update_shape, true);
    make_hard(src, index.targets, out.size());
    const Reduce reduce = trial % 3 == 0 ? Reduce::mean : Reduce::sum;
    ScatterOptions options = any_options(index);
    options.nan = below(5) == 0 ? Nan::skip : Nan::propagate;

    const DeviceTensor on[] = {{device(), out}, {device(), src}};
    const DeviceIndex device_index(device(), index);
    const auto call = [&](const Context& context) {
      return strew::scatter(context, on[0].view(), device_index.get(), on[1].view(), reduce,
                            options);
    };
    if (const std::string refusal = refusal_of(context(), call); !refusal.empty()) {
      const Status status = settle(call(context()));
      ASSERT_TRUE(is_refused(status, refusal, on[0].to_host(), out));
      continue;
    }
    ASSERT_TRUE(is_ok(settle(call(context()))));
    std::vector<BigSum> sums(out.size());
    for (std::int64_t i = 0; i < src.size(); ++i) {
      const bool skipped = options.nan == Nan::skip && std::isnan(src.value(i));
      if (index.targets[i] >= 0 && !skipped) sums[index.targets[i]].add(src.value(i));
    }
    ASSERT_TRUE(matches(on[0].to_host(), sums, out, reduce, options));
  }
}

// Large enough that a GPU takes the cheap path, and that runs cross its blocks.
TEST_P(Exact, LongRunsReachTheFallbackOnlyWhenHard) {
  const std::int64_t width =
      strategy() == Strategy::direct || strategy() == Strategy::partitioned ? 1 : 8;
  const std::int64_t updates = 300'000 / width;
  constexpr std::int64_t kSlots = 40;
  Sizes slots = support::make_index(support::Law::zipf, updates, kSlots, 1);
  if (strategy() == Strategy::segmented) std::sort(slots.begin(), slots.end());
  std::vector<Sizes> members(kSlots);
  for (std::int64_t e = 0; e < updates; ++e) members[slots[e]].push_back(e);

  for (const bool is_hard : {false, true}) {
    Tensor src(dtype(), {updates, width});
    const Tensor out(dtype(), {kSlots, width});
    std::vector<BigSum> sums(out.size());
    for (std::int64_t i = 0; i < out.size(); ++i) {
      const Sizes& rows = members[i / width];
      const auto terms = hard_terms(
          random, src.format(), is_hard ? static_cast<Hardship>(i % kHardships) : Hardship::none,
          static_cast<std::int64_t>(rows.size()));
      for (std::size_t k = 0; k < rows.size(); ++k) {
        src.set_bits(rows[k] * width + i % width, terms[k]);
        sums[i].add(src.format().decode(terms[k]));
      }
    }
    const Array<std::int64_t> fallbacks(device(), Sizes{0});
    ScatterOptions options{0, Bounds::error, false, strategy()};
    options.exact = true;
    options.fallbacks = fallbacks;
    const DeviceTensor device_out(device(), out);
    ASSERT_TRUE(is_ok(settle(scatter_add(context(), device_out.view(), Array(device(), slots),
                                         DeviceTensor(device(), src).view(), options))));
    EXPECT_TRUE(matches(device_out.to_host(), sums, out, Reduce::sum, options));

    // The formats with few exponents seldom leave doubt, and some tables are at full width already.
    const bool by_runs = strategy() == Strategy::segmented || strategy() == Strategy::grouped;
    const bool has_cheap_path =
        device().is_cpu() || (device().is_gpu() && (by_runs || dtype() != DType::f64));
    if (!is_hard || (has_cheap_path && src.format().bias >= 127)) {
      EXPECT_EQ(fallbacks.to_host()[0], is_hard ? 1 : 0);
    }
  }
}

// One kind at a time, so that no huge term sends all the others to the fallback. Dropped updates
// make it large enough for a GPU to take the cheap path.
TEST_P(Exact, EachHardshipAlone) {
  constexpr std::int64_t kUpdates = 300'000;
  constexpr std::int64_t kSlots = 300;
  Sizes slots = support::make_index(support::Law::sorted, 4 * kSlots, kSlots, 1);
  std::vector<Sizes> members(kSlots);
  for (std::int64_t e = 0; e < 4 * kSlots; ++e) members[slots[e]].push_back(e);
  slots.resize(kUpdates, kSlots);
  const Array index(device(), slots);
  Tensor src(dtype(), {kUpdates});
  for (int trial = 0; trial < 2 * kHardships; ++trial) {
    ScatterOptions options =
        any_options({IndexKind::line, Bounds::drop, 0, {}, {}, Tensor(dtype(), {})});
    options.nan = trial >= kHardships && below(2) == 0 ? Nan::skip : Nan::propagate;
    std::vector<BigSum> sums(kSlots);
    for (std::int64_t slot = 0; slot < kSlots; ++slot) {
      const auto terms = hard_terms(random, src.format(), static_cast<Hardship>(trial % kHardships),
                                    static_cast<std::int64_t>(members[slot].size()));
      for (std::size_t k = 0; k < terms.size(); ++k) {
        src.set_bits(members[slot][k], terms[k]);
        const long double term = src.format().decode(terms[k]);
        if (options.nan == Nan::propagate || !std::isnan(term)) sums[slot].add(term);
      }
    }
    const Tensor out = any_out({kSlots});
    const DeviceTensor device_out(device(), out);
    const Reduce reduce = trial < kHardships ? Reduce::sum : Reduce::mean;
    ASSERT_TRUE(is_ok(settle(strew::scatter(context(), device_out.view(), index,
                                            DeviceTensor(device(), src).view(), reduce, options))));
    ASSERT_TRUE(matches(device_out.to_host(), sums, out, reduce, options)) << "trial " << trial;
  }
}

// The old value is one of the hard terms, and many slots have just one other.
TEST_P(Exact, ShortRunsOfWideRows) {
  constexpr std::int64_t kSlots = 60;
  constexpr std::int64_t kWidth = 45;
  for (int hardship = 0; hardship < kHardships; ++hardship) {
    const Sizes slots = support::make_index(support::Law::sorted, kSlots, kSlots, hardship);
    Tensor src(dtype(), {kSlots, kWidth});
    Tensor out(dtype(), {kSlots, kWidth});
    std::vector<BigSum> sums(out.size());
    for (std::int64_t i = 0; i < out.size(); ++i) {
      const auto [first, last] = std::equal_range(slots.begin(), slots.end(), i / kWidth);
      const auto terms =
          hard_terms(random, src.format(), static_cast<Hardship>(hardship), last - first + 1);
      out.set_bits(i, terms.back());
      for (std::int64_t k = 0; k < last - first; ++k) {
        src.set_bits((first - slots.begin() + k) * kWidth + i % kWidth, terms[k]);
        sums[i].add(src.format().decode(terms[k]));
      }
    }
    ScatterOptions options{0, Bounds::error, false, strategy()};
    options.exact = true;
    const DeviceTensor device_out(device(), out);
    ASSERT_TRUE(is_ok(settle(scatter_add(context(), device_out.view(), Array(device(), slots),
                                         DeviceTensor(device(), src).view(), options))));
    ASSERT_TRUE(matches(device_out.to_host(), sums, out, Reduce::sum, options)) << hardship;
  }
}

using ExactMessages = Exact;
INSTANTIATE_TEST_SUITE_P(All, ExactMessages,
                         with_strategies<DType>(all_backends(), {Strategy::grouped},
                                                {DType::f64, DType::f32, DType::f16, DType::bf16,
                                                 DType::f8e4m3, DType::f8e5m2fnuz}),
                         JoinedName());

TEST_P(ExactMessages, EachTermIsTheRoundedProduct) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::int64_t heads = 1 + below(3);
    const std::int64_t head_width = trial % 2 == 0 ? (trial % 8 == 2 ? 100 : 8) : 1 + below(12);
    const std::int64_t updates = trial % 6 == 0 ? 3000 : below(200);
    const std::int64_t rows = below(30);
    const std::int64_t slots = 1 + below(12);
    Tensor src(dtype(), {rows, heads, head_width});
    make_hard(src, Sizes(src.size(), 0), 1);
    const bool weighs = trial % 4 != 1;
    Tensor weights(dtype() == DType::f64 ? DType::f64 : DType::f32, {updates, heads});
    const auto bits =
        hard_terms(random, weights.format(),
                   trial % 5 == 0 ? Hardship::whole_range : Hardship::none, weights.size());
    for (std::int64_t i = 0; i < weights.size(); ++i) weights.set_bits(i, bits[i]);
    const Sizes index = support::make_index(support::Law::zipf, updates, slots, trial);
    const Sizes sources = support::make_index(support::Law::uniform, updates, rows + 2, trial);
    const Tensor out = any_out({slots, heads, head_width});
    const Reduce reduce = trial % 3 == 0 ? Reduce::mean : Reduce::sum;
    const ScatterOptions options = any_options({IndexKind::line, Bounds::drop, 0, {}, {}, out});

    const DeviceTensor on[] = {
        {device(), out}, {device(), src}, {device(), weights}, {device(), Tensor::index(sources)}};
    const Messages messages{on[3].view(),
                            weighs ? std::optional<ConstView>(on[2].view()) : std::nullopt};
    ASSERT_TRUE(is_ok(settle(gather_scatter(context(), on[0].view(), Array(device(), index),
                                            on[1].view(), messages, reduce, options))));
    const std::int64_t width = heads * head_width;
    std::vector<BigSum> sums(out.size());
    for (std::int64_t e = 0; e < updates; ++e) {
      for (std::int64_t i = 0; i < width && sources[e] < rows; ++i) {
        const auto value = static_cast<double>(src.value(sources[e] * width + i));
        const auto weight =
            static_cast<double>(weighs ? weights.value(e * heads + i / head_width) : 1);
        sums[index[e] * width + i].add(dtype() == DType::f64 ? value * weight
                                                             : static_cast<float>(value * weight));
      }
    }
    ASSERT_TRUE(matches(on[0].to_host(), sums, out, reduce, options)) << "trial " << trial;
  }
}

// Both ends of the estimate overflow the output, in opposite directions.
TEST_P(ExactMessages, WeightsThatCancel) {
  for (const Reduce reduce : {Reduce::sum, Reduce::mean}) {
    const DeviceTensor on[] = {{device(), Tensor::of(dtype(), {0})},
                               {device(), Tensor::of(dtype(), {1})},
                               {device(), Tensor::of(DType::f32, {0x1p120, 4, -0x1p120})}};
    const Array zeros(device(), Sizes(3, 0));
    ScatterOptions options;
    options.exact = true;
    ASSERT_TRUE(is_ok(settle(gather_scatter(context(), on[0].view(), zeros, on[1].view(),
                                            {zeros, on[2].view()}, reduce, options))));
    EXPECT_EQ(on[0].to_host().value(0), reduce == Reduce::sum ? 4 : 1);
  }
}

using ExactWeights = Exact;
INSTANTIATE_TEST_SUITE_P(All, ExactWeights,
                         with_strategies<DType>(devices(), {Strategy::automatic},
                                                {DType::f64, DType::f32, DType::bf16}),
                         JoinedName());

TEST_P(ExactWeights, OfHistogramsAndBincount) {
  constexpr std::int64_t kBins = 50;
  for (const bool is_histogram : {false, true}) {
    const Sizes bins = support::make_index(support::Law::zipf, 5000, kBins, 2);
    Tensor weights(dtype(), {5000});
    make_hard(weights, bins, kBins);
    const Tensor out = any_out({kBins});
    const DeviceTensor on[] = {
        {device(), out}, {device(), weights}, {device(), Tensor::index(bins)}};
    ASSERT_TRUE(is_ok(settle(is_histogram
                                 ? histogram(context(), on[0].view(), on[2].view(), {0, kBins},
                                             {{}, nullptr, on[1].view(), false, {}, /*exact=*/true})
                                 : bincount(context(), on[0].view(), on[2].view(),
                                            {{}, {}, nullptr, on[1].view(), /*exact=*/true}))));
    std::vector<BigSum> sums(kBins);
    for (std::int64_t i = 0; i < weights.size(); ++i) sums[bins[i]].add(weights.value(i));
    EXPECT_TRUE(matches(on[0].to_host(), sums, out, Reduce::sum, {}));
  }
}

}  // namespace
}  // namespace strew::test
