// Exact mode: small cases with known results, large ones, and what repeats.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>
#include <random>
#include <vector>

#include "strew/tests/support/big_sum.h"
#include "strew/tests/support/hard_terms.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using Floats = std::vector<float>;

class ExactCases : public OnBackends<Strategy> {
 protected:
  [[nodiscard]] ScatterOptions options() const {
    ScatterOptions options{0, Bounds::error, false, parameter<Strategy>()};
    options.exact = true;
    return options;
  }

  template <class T>
  [[nodiscard]] T reduced(const std::vector<T>& terms, Reduce reduce = Reduce::sum,
                          T old = -T{0}) const {
    const auto out = on(std::vector<T>{old});
    ScatterOptions given = options();
    given.include_self = reduce == Reduce::sum;
    EXPECT_TRUE(is_ok(settle(
        strew::scatter(context(), out, on(Sizes(terms.size(), 0)), on(terms), reduce, given))));
    return out.to_host()[0];
  }
};
INSTANTIATE_TEST_SUITE_P(All, ExactCases, with_strategies(devices(), every_strategy()),
                         JoinedName());

std::uint32_t bits_of(float value) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

// Each mean is a tie, or misses one by less than an f64 can show.
TEST_P(ExactCases, MeansAtAndBesideTies) {
  constexpr std::int64_t kWidth = 27;
  for (const std::int64_t count : {3, 7, 100}) {
    Floats terms(count * kWidth);
    Floats expected(kWidth);
    for (std::int64_t f = 0; f < kWidth; ++f) {
      const float sign = f % 2 == 0 ? 1 : -1;
      const std::int64_t tie = (1 << 24) + 2 * f * f + 1;
      const std::int64_t side = f % 3 - 1;
      terms[f] = sign * static_cast<float>(count * tie - count * tie % 4096);
      terms[kWidth + f] = sign * static_cast<float>(count * tie % 4096);
      terms[2 * kWidth + f] = sign * static_cast<float>(side) * 0x1p-30F;
      expected[f] = sign * static_cast<float>(tie + side);
    }
    const auto out = on(Floats(kWidth));
    ScatterOptions given = options();
    given.include_self = false;
    ASSERT_TRUE(
        is_ok(settle(scatter_mean(context(), view(out.data(), {1, kWidth}), on(Sizes(count)),
                                  view(on(terms).data(), {count, kWidth}), given))));
    EXPECT_EQ(out.to_host(), expected) << count << " terms";
  }
}

TEST_P(ExactCases, KnownSums) {
  EXPECT_EQ(reduced(Floats{1e30F, 1, -1e30F}), 1);
  EXPECT_EQ(reduced(Floats{3e38F, 3e38F, -3e38F}), 3e38F);
  EXPECT_EQ(reduced(Floats{0x1p24F, 1, 0x1p-60F}), 0x1p24F + 2);
  EXPECT_EQ(reduced(Floats{1, 0x1p-60F}, Reduce::sum, 0x1p24F), 0x1p24F + 2);
  EXPECT_EQ(reduced(Floats{1e-40F}), 1e-40F);
  EXPECT_EQ(reduced(std::vector<double>{1e308, 1e308, -1e308, 0x1p-1074, -1e308}), 0x1p-1074);
  EXPECT_EQ(reduced(Floats{3e38F, 3e38F}, Reduce::mean), 3e38F);
  EXPECT_EQ(reduced(Floats{0x1p25F, 2, 0x1p-60F, 0}, Reduce::mean), 0x1p23F + 1);
  EXPECT_EQ(reduced(std::vector<double>{0x1p-1074, 0x1p-1073}, Reduce::mean), 0x1p-1073);
}

TEST_P(ExactCases, ZerosAndNan) {
  EXPECT_EQ(bits_of(reduced(Floats{-0.0F, -0.0F})), 0x80000000);
  EXPECT_EQ(bits_of(reduced(Floats{-0.0F, 5, -5})), 0);
  EXPECT_EQ(bits_of(reduced(Floats{-0.0F}, Reduce::sum, 0.0F)), 0);
  EXPECT_EQ(bits_of(reduced(Floats{-1e-45F, 0, 0}, Reduce::mean)), 0x80000000);
  EXPECT_EQ(bits_of(reduced(Floats{HUGE_VALF, -HUGE_VALF})), 0x7FC00000);
  EXPECT_EQ(bits_of(reduced(Floats{-0.0F}, Reduce::sum, -std::nanf("5"))), 0x7FC00000);
  EXPECT_EQ(reduced(Floats{-HUGE_VALF, 3e38F, 3e38F}), -HUGE_VALF);
}

TEST_P(ExactCases, MillionsOfTermsInOneSlot) {
  // All but the last three cancel, and those are just above a tie.
  Random random(1);
  Floats terms(3'000'000);
  for (std::size_t i = 0; i < terms.size() / 2; ++i) {
    terms[i] = std::ldexp(static_cast<float>(random() % (1 << 24)),
                          static_cast<int>(random() % 250) - 149);
    terms[terms.size() - 1 - i] = -terms[i];
  }
  terms.insert(terms.end(), {0x1p24F, 1, 0x1p-140F});
  EXPECT_EQ(reduced(terms), 0x1p24F + 2);

  BigSum sum;
  for (float& term : terms) sum.add(term = 1 - static_cast<float>(random() % 1000) * 0x1p-24F);
  EXPECT_EQ(bits_of(reduced(terms)), sum.rounded(kF32));
  EXPECT_EQ(bits_of(reduced(terms, Reduce::mean)), sum.rounded(kF32, sum.terms()));
}

// Beside any one large term the small one fits an f64. Beside their sum it does not.
TEST_P(ExactCases, ManyTermsOutgrowAnF64) {
  // The small term comes after `before` of the `count` large ones, which then all cancel.
  const auto check = [&](auto small, float large, std::int64_t count, std::int64_t before,
                         std::int64_t width) {
    using T = decltype(small);
    std::vector<T> terms(count * width, T(large));
    terms.insert(terms.begin() + before * width, width, small);
    terms.insert(terms.end(), count * width, T(-large));
    const auto out = on(std::vector<T>(width, T(0)));
    ASSERT_TRUE(is_ok(
        settle(scatter_add(context(), view(out.data(), {1, width}), on(Sizes(2 * count + 1, 0)),
                           view(on(terms).data(), {2 * count + 1, width}), options()))));
    for (const T sum : out.to_host())
      ASSERT_EQ(static_cast<float>(sum), static_cast<float>(small)) << large;
  };
  for (const std::int64_t width : {1, 16}) {
    for (int exponent = 30; exponent < 48; ++exponent) {
      check(bf16(1 + 0x1p-7F), std::ldexp(1.0F, exponent), 1024, 1024, width);
      check(bf16(2 - 0x1p-7F), std::ldexp(2 - 0x1p-6F, exponent), 1022, 0, width);
      check(2 - 0x1p-23F, std::ldexp(2 - 0x1p-22F, exponent - 16), 1022, 0, width);
    }
  }
}

// Every f16 is a multiple of 2^-24, so a subnormal among large terms leaves even a tie certain.
TEST_P(ExactCases, HalfSubnormalsNeedNoFallback) {
  std::vector<f16> terms(1000, f16(0));
  terms.insert(terms.end(), {f16(0x1p-24), f16(-0x1p-24), f16(32768), f16(16)});
  const auto out = on(std::vector<f16>{f16(0)});
  const auto fallbacks = on(Sizes{0});
  ScatterOptions given = options();
  given.fallbacks = fallbacks;
  ASSERT_TRUE(
      is_ok(settle(scatter_add(context(), out, on(Sizes(terms.size(), 0)), on(terms), given))));
  EXPECT_EQ(static_cast<float>(out.to_host()[0]), 32768);
  EXPECT_EQ(fallbacks.to_host()[0], 0);
}

class CountingAllocator final : public Allocator {
 public:
  explicit CountingAllocator(const support::Device& device) : device_(device) {}

  void* allocate(std::size_t bytes) override {
    most = std::max(most, bytes);
    block_ = device_.allocate(bytes + kAlignment);
    auto* const start = static_cast<char*>(block_.get());
    return start + -reinterpret_cast<std::uintptr_t>(start) % kAlignment;
  }
  void deallocate(void* /*block*/, std::size_t /*bytes*/) override {}

  std::size_t most = 0;

 private:
  const support::Device& device_;
  std::shared_ptr<void> block_;
};

// An f64 accumulator has 640 bytes.
TEST_P(ExactCases, ALargeOutputGetsNoAccumulatorForEachElement) {
  constexpr std::int64_t kElements = 400'000;
  const std::vector<double> terms = {1e300, 1e150, -1e300, 0x1p-53, 1e-300};
  // Many slots, many batches, and many columns.
  for (const Sizes& shape :
       {Sizes{1, kElements, 1}, {kElements / 2, 2, 1}, {1, 2, kElements / 2}}) {
    if (shape[0] != 1 && parameter<Strategy>() == Strategy::partitioned) continue;
    const std::int64_t last = shape[1] - 1;
    std::vector<double> src(shape[0] * 5 * shape[2]);
    std::vector<double> expected(kElements, 1);
    for (std::size_t i = 0; i < src.size(); ++i) src[i] = terms[i / shape[2] % 5];
    for (std::int64_t i = 0; i < kElements; ++i) {
      if (i / shape[2] % shape[1] == 0) expected[i] = 1e150;
      if (i / shape[2] % shape[1] == last) expected[i] = 1 + 0x1p-52;
    }
    const auto out = on(std::vector<double>(kElements, 1));
    ScatterOptions given = options();
    given.dim = 1;
    CountingAllocator allocator(device());
    ASSERT_TRUE(is_ok(settle(scatter_add(
        device().context_with(allocator), view(out.data(), {shape[0], shape[1], shape[2]}),
        on(Sizes{0, 0, 0, last, last}), view(on(src).data(), {shape[0], 5, shape[2]}), given))));
    EXPECT_TRUE(out.to_host() == expected);
    EXPECT_LT(allocator.most, 256 * kElements) << testing::PrintToString(shape);
  }
}

TEST_P(ExactCases, ABadIndexIsReported) {
  const auto out = on(Floats{1, 2});
  EXPECT_TRUE(
      is_error(settle(scatter_add(context(), out, on(Sizes{0, 2}), on(Floats{4, 8}), options())),
               Status::Code::out_of_range, "index[1] is 2"));
  EXPECT_EQ(out.to_host(), (Floats{device().is_cpu() ? 1.0F : 5.0F, 2}));
}

using FixedOrder = ExactCases;
INSTANTIATE_TEST_SUITE_P(All, FixedOrder, with_strategies(devices(), {Strategy::grouped}),
                         JoinedName());

TEST_P(FixedOrder, ProductsAndStatisticsRepeat) {
  constexpr std::int64_t kUpdates = 200'000;
  constexpr std::int64_t kSlots = 5;
  Random random(1);
  std::uniform_real_distribution<float> near_one(0.99F, 1.01F);
  Floats values(4 * kUpdates);
  for (float& value : values) value = near_one(random);
  const auto index = on(support::make_index(support::Law::zipf, kUpdates, kSlots, 1));
  const auto numbers = on(values);
  const ConstView src = view(numbers.data(), {kUpdates, 4});

  const auto results = [&](const Context& context, bool exact) {
    const auto out = on(Floats(4 * (kUpdates + 3 * kSlots), 1));
    const auto part = [&](int i, std::int64_t rows) {
      return view(out.data() + 4 * kSlots * i, {rows, 4});
    };
    ScatterOptions scatter_options;
    StatisticOptions options;
    scatter_options.exact = options.exact = exact;
    EXPECT_TRUE(is_ok(scatter_mul(context, part(0, kSlots), index, src, scatter_options)));
    EXPECT_TRUE(is_ok(scatter_logsumexp(context, part(1, kSlots), index, src, options)));
    EXPECT_TRUE(is_ok(scatter_var(context, part(2, kSlots), index, src, options)));
    EXPECT_TRUE(
        is_ok(settle(scatter_softmax(context, part(3, kUpdates), index, src, kSlots, options))));
    return out.to_host();
  };
  const Floats first = results(context(), true);
  for (const int threads : {1, 2, 7}) {
    ThreadPool pool(threads);
    EXPECT_TRUE(results(device().is_cpu() ? Context::cpu(&pool) : context(), true) == first)
        << threads;
  }
  // The other suites compare the default mode with the reference.
  const Floats in_any_order = results(context(), false);
  for (std::size_t i = 0; i < first.size(); ++i)
    ASSERT_NEAR(first[i], in_any_order[i], 1e-3 * std::abs(first[i]));
}

TEST_P(FixedOrder, AProductTakesNoStrategyWithAtomics) {
  ScatterOptions direct = options();
  direct.strategy = Strategy::direct;
  EXPECT_TRUE(is_error(scatter_mul(context(), on(Floats{1}), on(Sizes{0}), on(Floats{2}), direct),
                       Status::Code::unimplemented, "exact products"));
}

}  // namespace
}  // namespace strew::test
