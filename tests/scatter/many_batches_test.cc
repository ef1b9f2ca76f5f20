// So many batches of scalars that a GPU gives each block a table of its own.
#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "strew/tests/support/big_sum.h"
#include "strew/tests/support/hard_terms.h"
#include "strew/tests/support/random_calls.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

constexpr std::int64_t kBatches = 68;

struct Batches {
  std::int64_t each;  // That share an index.
  std::int64_t updates;
  std::int64_t slots;
  support::Law law;

  [[nodiscard]] Sizes with(std::int64_t size) const { return {kBatches / each, each, size}; }
};

// The first has whole rounds and a part of one, and the last needs several tables for a batch.
constexpr Batches kShapes[] = {{17, 4'500, 2'100, support::Law::zipf},
                               {1, 700, 2'048, support::Law::sorted},
                               {kBatches, 300, 2'500, support::Law::hot},
                               {2, 2'100, 33'001, support::Law::uniform}};

class ManyBatches : public OnBackends<DType> {
 protected:
  [[nodiscard]] DType dtype() const { return parameter<DType>(); }

  // Some entries are one past the last slot.
  Sizes entries(const Batches& shape) {
    return support::make_index(shape.law, kBatches / shape.each * shape.updates, shape.slots + 1,
                               random());
  }

  // The elements of the values that go to each element of the output.
  static std::vector<Sizes> members(const Batches& shape, const Sizes& index) {
    std::vector<Sizes> lists(kBatches * shape.slots);
    for (std::int64_t i = 0; i < kBatches * shape.updates; ++i) {
      const std::int64_t batch = i / shape.updates;
      const std::int64_t slot = index[batch / shape.each * shape.updates + i % shape.updates];
      if (slot < shape.slots) lists[batch * shape.slots + slot].push_back(i);
    }
    return lists;
  }

  Status run(const Batches& shape, Tensor& out, const Sizes& index, const Tensor& src,
             Reduce reduce, ScatterOptions options) {
    const DeviceTensor result(device(), out);
    const DeviceTensor stored(device(),
                              Tensor::index(index, random() % 2 == 0 ? DType::i32 : DType::i64));
    View given = stored.view();
    given.rank = 3;
    given.shape = {kBatches / shape.each, 1, shape.updates};
    given.set_packed_strides();
    Strategy chosen = Strategy::automatic;
    options.dim = 2;
    options.chosen = &chosen;
    Status status = settle(strew::scatter(context(), result.view(), given,
                                          DeviceTensor(device(), src).view(), reduce, options));
    out = result.to_host();
    is_direct = chosen == Strategy::direct;
    return status;
  }

  [[nodiscard]] bool is_gpu() const {
    return parameter<Backend>().kind == support::Device::Kind::gpu;
  }

  Random random{9};
  bool is_direct = false;
};
INSTANTIATE_TEST_SUITE_P(All, ManyBatches,
                         testing::Combine(testing::ValuesIn(devices()),
                                          testing::Values(DType::f64, DType::f32, DType::bf16,
                                                          DType::f8e4m3)),
                         JoinedName());

// A slot whose only term is the identity is not empty.
TEST_P(ManyBatches, EachFoldMatchesTheReference) {
  constexpr long double kInfinity = std::numeric_limits<long double>::infinity();
  for (const Batches& shape : kShapes) {
    const Sizes index = entries(shape);
    const std::vector<Sizes> lists = members(shape, index);
    Tensor before(dtype(), shape.with(shape.slots));
    before.fill([&] { return random.below(9) - 4; });
    for (const Reduce reduce : {Reduce::sum, Reduce::mean, Reduce::min, Reduce::max}) {
      const bool is_extreme = reduce == Reduce::min || reduce == Reduce::max;
      const long double identity = is_extreme && dtype() != DType::f8e4m3
                                       ? (reduce == Reduce::min ? kInfinity : -kInfinity)
                                       : -0.0L;
      Tensor src = random_layout(random, dtype(), shape.with(shape.updates), /*is_input=*/false);
      src.fill([&] { return random.below(8) == 0 ? identity : random.below(8) - 3.5L; });
      Terms terms(lists.size());
      for (std::size_t at = 0; at < lists.size(); ++at) {
        for (const std::int64_t i : lists[at]) terms[at].push_back({src.value(i), 0});
      }
      ScatterOptions options{2, Bounds::drop};
      options.include_self = false;
      if (random.below(2) == 0) options.fill = 3;
      Tensor got = before;
      Tensor expected = before;
      ASSERT_TRUE(is_ok(run(shape, got, index, src, reduce, options)));
      reference_reduce(terms, reduce, options, expected);
      ASSERT_TRUE(same_result(got, expected, before)) << shape.slots << " slots";
      EXPECT_TRUE(is_direct || !is_gpu()) << shape.slots << " slots";
    }
  }
}

TEST_P(ManyBatches, ExactSumsOfHardTermsMatchBigIntegers) {
  for (const Batches& shape : kShapes) {
    const Sizes index = entries(shape);
    const std::vector<Sizes> lists = members(shape, index);
    Tensor src(dtype(), shape.with(shape.updates));
    for (std::size_t at = 0; at < lists.size(); ++at) {
      // A batch has no hard slot, a few, or more than its table has room to sum again at once.
      const std::int64_t kind = static_cast<std::int64_t>(at) / shape.slots % 3;
      const bool is_hard = kind == 2 || (kind == 1 && random.below(100) == 0);
      if (lists[at].empty()) continue;
      const auto terms = hard_terms(random, src.format(),
                                    static_cast<Hardship>(is_hard * random.below(kHardships)),
                                    static_cast<std::int64_t>(lists[at].size()));
      for (std::size_t i = 0; i < terms.size(); ++i) src.set_bits(lists[at][i], terms[i]);
    }
    for (const Reduce reduce : {Reduce::sum, Reduce::mean}) {
      ScatterOptions options{2, Bounds::drop};
      options.exact = true;
      options.include_self = (shape.each % 2 == 0) == (reduce == Reduce::sum);
      Tensor got(dtype(), shape.with(shape.slots));
      got.fill([] { return 3; });
      const std::uint64_t old = got.bits(0);
      ASSERT_TRUE(is_ok(run(shape, got, index, src, reduce, options)));
      for (std::int64_t at = 0; at < got.size(); ++at) {
        std::uint64_t expected = old;
        if (!lists[at].empty()) {
          BigSum sum;
          for (const std::int64_t i : lists[at]) sum.add(src.value(i));
          if (options.include_self) sum.add(3);
          expected = sum.rounded(got.format(), reduce == Reduce::mean ? sum.terms() : 1);
        }
        ASSERT_EQ(got.bits(at), expected)
            << "element " << at << " with " << shape.slots << " slots";
      }
      EXPECT_TRUE(is_direct || !is_gpu() || dtype() == DType::f64) << shape.slots << " slots";
    }
  }
}

TEST_P(ManyBatches, ABadEntryIsReportedWhereTheBroadcastIndexHasIt) {
  const Batches shape{1, 300, 2'048, support::Law::uniform};
  Sizes index(kBatches * shape.updates);
  index[5 * shape.updates + 7] = -1;
  Tensor out(dtype(), shape.with(shape.slots));
  ScatterOptions options;
  options.fill = 1;
  for (const Reduce reduce : {Reduce::max, Reduce::mean}) {
    EXPECT_TRUE(is_error(
        run(shape, out, index, Tensor(dtype(), shape.with(shape.updates)), reduce, options),
        Status::Code::out_of_range, "[" + std::to_string(5 * shape.updates + 7) + "]"));
  }
}

// The warm slots come late, so no sample shows them, and no neighbouring updates share one.
TEST_P(ManyBatches, MillionsOfTermsKeepTheirPrecision) {
  if (dtype() != DType::f32) GTEST_SKIP() << "only f32 shows the error of its accumulator";
  constexpr std::int64_t kCold = 10'000;
  constexpr std::int64_t kWarm = 33;
  constexpr std::int64_t kTerms = 12'000;
  const Batches shape{kBatches, kCold + kWarm * kTerms, 2'048, support::Law::uniform};
  Sizes index(shape.updates);
  for (std::int64_t i = 0; i < shape.updates; ++i)
    index[i] = i < kCold ? kWarm + i % 2000 : i % kWarm;
  Tensor src(dtype(), shape.with(shape.updates), {0, 0, 1});
  for (std::int64_t i = 0; i < shape.updates; ++i) src.set_bits(i, src.format().encode(0.1L));
  Tensor out(dtype(), shape.with(shape.slots));
  ScatterOptions options;
  options.fill = 0;
  ASSERT_TRUE(is_ok(run(shape, out, index, src, Reduce::mean, options)));
  for (std::int64_t at = 0; at < out.size(); at += shape.slots) {
    for (std::int64_t slot = 0; slot < kWarm; ++slot)
      ASSERT_NEAR(static_cast<double>(out.value(at + slot)), 0.1, 1e-5) << "slot " << slot;
  }
}

}  // namespace
}  // namespace strew::test
