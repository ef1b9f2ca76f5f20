// The format of partial sums, and what is refused. digests_test.cc has their results.
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <vector>

#include "strew/tests/support/big_sum.h"
#include "strew/tests/support/hard_terms.h"
#include "strew/tests/support/random_index.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using support::Array;
using Floats = std::vector<float>;

class PartialSums : public OnBackends<> {
 protected:
  static View one(const Array<std::int64_t>& words) {
    return view(words.data(), {1, static_cast<std::int64_t>(words.size())});
  }

  [[nodiscard]] testing::AssertionResult refuses(const Status& status, const char* text) const {
    return is_error(settle(status), Status::Code::invalid_argument, text);
  }
};
INSTANTIATE_TEST_SUITE_P(All, PartialSums, testing::Combine(testing::ValuesIn(devices())),
                         JoinedName());

// Version 1, in which sums may have been stored: 1.5, -2^-149 and -0.
Sizes stored() { return {2, 1, 0, 0, 0, -1, 0, 0, 0, 0, 3 << 8, 0, 0, 0, 0, 1'000'000'009}; }

TEST_P(PartialSums, KeepTheirFormat) {
  const auto sums = on(Sizes(16));
  ASSERT_TRUE(is_ok(settle(
      partial_add(context(), one(sums), on(Sizes{0, 0, 0}), on(Floats{1.5F, -0x1p-149F, -0.0F})))));
  EXPECT_EQ(sums.to_host(), stored());
  const auto out = on(Floats{9});
  ASSERT_TRUE(
      is_ok(settle(partial_round(context(), out, one(on(stored())), DType::f32, {Reduce::mean}))));
  EXPECT_EQ(out.to_host()[0], 0.5F);

  const std::pair<DType, Sizes> words_and_stamps[] = {
      {DType::f64, {81, 1'000'000'007}},      {DType::f16, {8, 1'000'000'021}},
      {DType::bf16, {16, 1'000'000'033}},     {DType::f8e4m3, {7, 1'000'000'087}},
      {DType::f8e5m2, {8, 1'000'000'093}},    {DType::f8e4m3fnuz, {7, 1'000'000'097}},
      {DType::f8e5m2fnuz, {8, 1'000'000'103}}};
  for (const auto& [dtype, format] : words_and_stamps) {
    ASSERT_EQ(partial_words(dtype), format[0]) << dtype;
    const auto words = on(Sizes(format[0]));
    const DeviceTensor term(device(), Tensor::of(dtype, {format_of(dtype).decode(1)}));
    ASSERT_TRUE(is_ok(settle(partial_add(context(), one(words), on(Sizes{0}), term.view()))));
    Sizes expected(format[0]);
    expected[0] = expected[5] = 1;
    expected.back() = format[1];
    EXPECT_EQ(words.to_host(), expected) << dtype;
  }
}

TEST_P(PartialSums, CountEachKindOfTerm) {
  const auto sums = on(Sizes(16));
  const Floats terms = {0, -0.0F, -0.0F, NAN, NAN, NAN, HUGE_VALF, -HUGE_VALF, -HUGE_VALF};
  ASSERT_TRUE(
      is_ok(settle(partial_add(context(), one(sums), on(Sizes(terms.size(), 0)), on(terms)))));
  Sizes counters = sums.to_host();
  counters.resize(5);
  EXPECT_EQ(counters, (Sizes{1, 2, 3, 1, 2}));
}

TEST_P(PartialSums, HoldAsManyTermsAsTheySay) {
  const auto sums = on(Sizes(16));
  ASSERT_TRUE(is_ok(settle(
      partial_add(context(), one(sums), on(Sizes{0, 0, 0, 0}), on(Floats(4, -0x1.FFFFFEp127F))))));
  const auto out = on(std::vector<double>{0});
  const auto double_them = [&] {
    return settle(partial_merge(context(), one(sums), one(on(sums.to_host())), DType::f32));
  };
  for (int i = 2; i < 34; ++i) ASSERT_TRUE(is_ok(double_them()));
  ASSERT_TRUE(is_ok(settle(partial_round(context(), out, one(sums), DType::f32))));
  EXPECT_EQ(out.to_host()[0], -0x1.FFFFFEp161);
  ASSERT_TRUE(is_ok(settle(partial_round(context(), out, one(sums), DType::f32, {Reduce::mean}))));
  EXPECT_EQ(out.to_host()[0], -0x1.FFFFFEp127);
  ASSERT_TRUE(is_ok(double_them()));
  EXPECT_TRUE(
      refuses(partial_round(context(), out, one(sums), DType::f32), "more than 2^34 terms"));
}

TEST_P(PartialSums, TakeAnyIndexAndLayoutAndRoundToAnyFloat) {
  Random random(1);
  const std::vector<DType> dtypes = float_dtypes();
  for (int trial = 0; trial < 30; ++trial) {
    const RandomIndex index = random_index(random);
    SCOPED_TRACE(index.describe());
    const DType terms = dtypes[trial % dtypes.size()];
    Tensor src = random_layout(random, terms, index.update_shape, true);
    const auto bits =
        hard_terms(random, src.format(), static_cast<Hardship>(trial % kHardships), src.size());
    for (std::int64_t i = 0; i < src.size(); ++i) src.set_bits(i, bits[i]);
    Sizes shape = index.slot_shape;
    shape.push_back(partial_words(terms));
    const DeviceTensor sums(device(), random_layout(random, DType::i64, shape, false));
    const DeviceTensor out(
        device(), random_layout(random, dtypes[random() % dtypes.size()], index.slot_shape, false));
    ASSERT_TRUE(
        is_ok(settle(partial_add(context(), sums.view(), DeviceIndex(device(), index).get(),
                                 DeviceTensor(device(), src).view(), {index.dim, index.bounds}))));
    ASSERT_TRUE(is_ok(settle(partial_round(context(), out.view(), sums.view(), terms,
                                           {Reduce::sum, false, /*fill=*/3}))));

    const Tensor got = out.to_host();
    std::vector<BigSum> expected(got.size());
    for (std::int64_t i = 0; i < src.size(); ++i) {
      if (index.targets[i] >= 0) expected[index.targets[i]].add(src.value(i));
    }
    for (std::int64_t i = 0; i < got.size(); ++i) {
      ASSERT_EQ(got.bits(i), expected[i].terms() != 0 ? expected[i].rounded(got.format())
                                                      : got.format().encode(3));
    }
  }
}

TEST_P(PartialSums, RefuseWordsThatNoTermsCouldGive) {
  constexpr std::int64_t kMostTerms = std::int64_t{1} << 34;
  const std::pair<int, std::int64_t> words_and_damage[] = {
      {1, -1},                     // A negative count.
      {1, kMostTerms - 1},         // With the two ordinary terms, one too many.
      {7, std::int64_t{1} << 40},  // Digits that two terms cannot reach.
      {7, -(std::int64_t{1} << 40)},
      {15, 0}};  // Terms, but no stamp.
  for (const auto& [word, damage] : words_and_damage) {
    Sizes words = stored();
    words[word] = damage;
    EXPECT_TRUE(refuses(partial_round(context(), on(Floats{9}), one(on(words)), DType::f32),
                        "is not a partial sum"))
        << "word " << word << " is " << damage;
  }
}

TEST_P(PartialSums, RefuseWhatIsNotTheirs) {
  const auto sums = on(stored());
  const auto out = on(Floats{9});
  const auto other = on(std::vector<bf16>{bf16(1)});
  EXPECT_TRUE(refuses(partial_round(context(), out, one(sums), DType::bf16),
                      "element 0 of sums is not a partial sum of that dtype"));
  EXPECT_TRUE(
      refuses(partial_merge(context(), one(on(Sizes(16))), one(on(Sizes(16, 5))), DType::f32),
              "element 0 of other"));
  EXPECT_TRUE(refuses(partial_round(context(), out, one(sums), DType::f64), "a last axis of 81"));
  EXPECT_TRUE(
      refuses(partial_round(context(), out, one(sums), DType::i32), "real floats, not of i32"));
  EXPECT_TRUE(refuses(partial_round(context(), on(Floats(2)), one(sums), DType::f32),
                      "less its last axis"));
  EXPECT_TRUE(
      refuses(partial_round(context(), out, one(sums), DType::f32, {Reduce::max}), "sum or mean"));
  EXPECT_TRUE(refuses(partial_add(context(), one(sums), on(Sizes{0}), other), "not a partial sum"));
  if (!device().is_cpu()) return;
  EXPECT_FALSE(partial_add(context(), one(sums), on(Sizes{0, 1}), on(Floats{1, 1})).ok());
  EXPECT_EQ(sums.to_host(), stored());
  EXPECT_EQ(out.to_host()[0], 9);
}

}  // namespace
}  // namespace strew::test
