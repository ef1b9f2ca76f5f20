// The values that scatters produce, on every back end, dtype and strategy.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using support::Law;

using Scatter = ScatterFixture;
INSTANTIATE_TEST_SUITE_P(All, Scatter, scatter_parameters(all_backends(), value_dtypes()),
                         JoinedName());

TEST_P(Scatter, EveryIndexLaw) {
  for (const Law law : {Law::uniform, Law::sorted, Law::skewed, Law::zipf, Law::topk, Law::hot}) {
    for (const std::int64_t width : {1, 16}) {
      const std::int64_t updates = width == 1 ? 5003 : 611;
      EXPECT_TRUE(matches_reference(randomised({dtype(), {97, width}}),
                                    random_index(law, updates, 97),
                                    randomised({dtype(), {updates, width}})))
          << name_of(law);
    }
  }
}

TEST_P(Scatter, EveryWidthAndAlignment) {
  for (const std::int64_t width : {1, 2, 3, 4, 7, 8, 17, 32, 48, 100, 602}) {
    for (const std::int64_t misalign : {0, 1}) {
      const std::int64_t updates = 2000 / width + 37;
      const DType index_dtype = misalign == 0 ? DType::i64 : DType::i32;
      EXPECT_TRUE(matches_reference(randomised({dtype(), {11, width}, {}, misalign * (width % 3)}),
                                    random_index(Law::zipf, updates, 11, index_dtype),
                                    randomised({dtype(), {updates, width}, {}, misalign})));
    }
  }
}

// Past shared memory, a cache level, and one digit of the sort.
TEST_P(Scatter, LargeOutputs) {
  const Tensor out = randomised({dtype(), {70001}});
  const Tensor src = randomised({dtype(), {20011}});
  for (const Law law : {Law::zipf, Law::sorted}) {
    EXPECT_TRUE(matches_reference(out, random_index(law, 20011, 70001), src)) << name_of(law);
  }
  EXPECT_TRUE(matches_reference(randomised({dtype(), {30011, 3}}),
                                random_index(Law::zipf, 3001, 30011),
                                randomised({dtype(), {3001, 3}})));
}

TEST_P(Scatter, FewUpdates) {
  for (std::int64_t updates = 0; updates <= 9; ++updates) {
    EXPECT_TRUE(matches_reference(randomised({dtype(), {4, 16}}),
                                  random_index(Law::uniform, updates, 4),
                                  randomised({dtype(), {updates, 16}})));
  }
}

// Each slot meets one pair of special values: one in `out` and one update, then two updates.
TEST_P(Scatter, EveryPairOfSpecialValues) {
  const std::vector<std::uint64_t> specials = format().special_values();
  const auto count = static_cast<std::int64_t>(specials.size());
  for (const Sizes& row :
       {Sizes{count * count, 1}, Sizes{count * count / 4, 4}, Sizes{count, count}}) {
    Tensor out(dtype(), row);
    Tensor src(dtype(), row);
    Tensor both(dtype(), {2 * row[0], row[1]});
    Sizes once;
    Sizes twice;
    for (std::int64_t slot = 0; slot < row[0]; ++slot) {
      once.push_back(slot);
      twice.insert(twice.end(), 2, slot);
      for (std::int64_t i = slot * row[1]; i < (slot + 1) * row[1]; ++i) {
        out.set_bits(i, specials[i / count]);
        src.set_bits(i, specials[i % count]);
        both.set_bits(i + slot * row[1], specials[i / count]);
        both.set_bits(i + (slot + 1) * row[1], specials[i % count]);
      }
    }
    EXPECT_TRUE(matches_reference(out, Tensor::index(once), src));
    out.fill([] { return -0.0L; });
    EXPECT_TRUE(matches_reference(out, Tensor::index(twice), both));
  }
}

TEST_P(Scatter, UntouchedSlotsKeepTheirBits) {
  const std::vector<std::uint64_t> specials = format().special_values();
  for (const std::int64_t width : {1, 32}) {
    Tensor out(dtype(), {41, width});
    for (std::int64_t i = 0; i < out.size(); ++i) out.set_bits(i, specials[i % specials.size()]);
    for (const Reduction reduction : kReductions) {
      const Outcome outcome =
          run(reduction, out, Tensor::index({40, 40}), randomised({dtype(), {2, width}}));
      ASSERT_TRUE(is_ok(outcome.status));
      for (std::int64_t i = 0; i < 40 * width; ++i)
        ASSERT_EQ(outcome.out.bits(i), out.bits(i)) << i;
    }
  }
}

using FloatScatter = ScatterFixture;
INSTANTIATE_TEST_SUITE_P(All, FloatScatter, scatter_parameters(all_backends(), float_dtypes()),
                         JoinedName());

TEST_P(FloatScatter, ManyOnesAreRoundedOnce) {
  const bool is_fp8 = format().bytes == 1;
  const std::int64_t updates = is_fp8 ? 100 : 10000;
  const long double expected = is_fp8 ? 96 : (dtype() == DType::bf16 ? 9984 : 10000);
  for (const std::int64_t width : {1, 16}) {
    Tensor ones(dtype(), {updates, width});
    for (std::int64_t i = 0, one = format().encode(1); i < ones.size(); ++i) ones.set_bits(i, one);
    const Outcome outcome =
        run(Reduction::sum, {dtype(), {1, width}}, Tensor::index(Sizes(updates, 0)), ones);
    ASSERT_TRUE(is_ok(outcome.status));
    EXPECT_EQ(outcome.out.values(), std::vector<long double>(width, expected));
  }
}

TEST_P(FloatScatter, InexactSumsStayWithinTheAccumulatorsError) {
  constexpr std::int64_t kUpdates = 1000;
  std::normal_distribution<double> normal;
  Tensor src(dtype(), {kUpdates, 8});
  src.fill([&] { return normal(random()); });
  const Tensor out(dtype(), {10, 8});
  const Tensor index = random_index(Law::topk, kUpdates, 10);
  const Outcome outcome = run(Reduction::sum, out, index, src);
  ASSERT_TRUE(is_ok(outcome.status));

  const Tensor expected = reference_scatter(Reduction::sum, out, index, src, 0, Bounds::error);
  const long double accumulated = dtype() == DType::f64 ? 0x1p-53L * 2000 : 0x1p-24L * 2000;
  for (std::int64_t i = 0; i < out.size(); ++i) {
    const long double last_place = std::ldexp(std::abs(expected.value(i)), -format().mantissa_bits);
    EXPECT_LE(std::abs(outcome.out.value(i) - expected.value(i)), accumulated + last_place) << i;
  }
}

// The leaf loops have vector conversions of their own.
using NarrowScatter = ScatterFixture;
INSTANTIATE_TEST_SUITE_P(
    All, NarrowScatter,
    with_strategies<DType>(all_backends(), {Strategy::direct, Strategy::grouped},
                           {DType::f16, DType::bf16, DType::f8e4m3, DType::f8e5m2}),
    JoinedName());

TEST_P(NarrowScatter, EveryPatternMeetsAnother) {
  // For fp8 that is every pair. For 16 bits, the other is close enough in size to make ties.
  Tensor out(dtype(), {256, 256});
  Tensor src(dtype(), {256, 256});
  for (std::int64_t i = 0; i < out.size(); ++i) {
    src.set_bits(i, i);
    out.set_bits(i,
                 format().bytes == 1 ? i / 256 : i ^ (random()() % (8U << format().mantissa_bits)));
  }
  Sizes rows(256);
  std::iota(rows.begin(), rows.end(), 0);
  EXPECT_TRUE(matches_reference(out, Tensor::index(rows), src));
}

}  // namespace
}  // namespace strew::test
