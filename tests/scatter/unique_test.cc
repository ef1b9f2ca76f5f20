// Reductions by key, against a std::map.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "strew/tests/support/reference_reduction.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

class Unique : public OnBackends<> {
 protected:
  void SetUp() override {
    OnBackends::SetUp();
    if (!IsSkipped() && !device().is_cpu() && !device().is_gpu())
      GTEST_SKIP() << "SYCL has no unique";
  }

  // `spare` is the capacity beyond the number of distinct keys.
  template <class T>
  void expect_ranked(const std::vector<T>& keys, std::size_t spare, bool waits) {
    std::map<T, std::int32_t> rank_of;
    for (const T key : keys) rank_of[key];
    std::vector<T> present;
    for (auto& [key, rank] : rank_of) {
      rank = static_cast<std::int32_t>(present.size());
      present.push_back(key);
    }
    std::vector<std::int32_t> expected(keys.size());
    std::transform(keys.begin(), keys.end(), expected.begin(), [&](T key) { return rank_of[key]; });

    const T unwritten = 5;
    auto distinct = on(std::vector<T>(present.size() + spare, unwritten));
    auto count = on<std::int64_t>({-1});
    auto ranks = on(std::vector<std::int32_t>(keys.size(), -7));
    ASSERT_TRUE(is_ok(settle(unique(context(), {distinct, count}, ranks, on(keys), {waits}))));
    EXPECT_EQ(count.to_host()[0], present.size());
    present.resize(distinct.size(), waits ? unwritten : std::numeric_limits<T>::max());
    EXPECT_EQ(distinct.to_host(), present);
    EXPECT_EQ(ranks.to_host(), expected);
  }

  template <class T>
  void expect_any_keys_ranked() {
    Random random(sizeof(T));
    const auto any = [&] {
      return static_cast<std::uint64_t>(random.below(1LL << 32)) << 32 | random.below(1LL << 32);
    };
    constexpr std::uint64_t kMost = std::numeric_limits<T>::max();
    constexpr std::uint64_t kLeast = kMost + 1;  // It wraps.
    const std::function<std::uint64_t()> laws[] = {
        any, [&] { return random.below(41) - 20; },
        [&] { return random.among<std::uint64_t>({kLeast, kMost, kMost - 1, 0, 1, ~0ULL}); },
        // Each level of a radix sort then leaves most keys in one bucket.
        [&] { return any() >> random.below(64); },
        [&] { return std::uint64_t{1} << random.below(64) | random.below(3); },
        // These differ only in their high bits.
        [&] { return static_cast<std::uint64_t>(random.below(700)) << (8 * sizeof(T) - 8); },
        [&, next = std::uint64_t{0}]() mutable { return next += random.below(2); },
        [] { return 0; }};
    for (const auto& law : laws) {
      for (const std::size_t size : {0, 1, 33, 1'000, 9'001}) {
        SCOPED_TRACE(testing::Message() << size << " keys by law " << &law - laws);
        std::vector<T> keys(size);
        for (T& key : keys) key = static_cast<T>(law());
        expect_ranked(keys, random.among<std::size_t>({0, 0, 3, size}), random.one_in(2));
      }
    }
  }
};
INSTANTIATE_TEST_SUITE_P(All, Unique, testing::Combine(testing::ValuesIn(devices())), JoinedName());

TEST_P(Unique, RanksSignedKeys) {
  expect_any_keys_ranked<std::int64_t>();
  expect_any_keys_ranked<std::int32_t>();
  expect_any_keys_ranked<std::int8_t>();
}

TEST_P(Unique, RanksUnsignedKeys) {
  expect_any_keys_ranked<std::uint64_t>();
  expect_any_keys_ranked<std::uint16_t>();
}

TEST_P(Unique, FollowsStrides) {
  auto keys = on<std::int16_t>({9, 0, -4, 0, 9, 0, 2});
  auto distinct = on(std::vector<std::int16_t>(8));
  auto count = on<std::int64_t>({0});
  auto ranks = on(std::vector<std::int32_t>(4));
  ASSERT_TRUE(
      is_ok(settle(unique(context(), {view(distinct.data(), {4}, {2}), count},
                          view(ranks.data() + 3, {4}, {-1}), view(keys.data() + 6, {4}, {-2})))));
  EXPECT_EQ(distinct.to_host(), (std::vector<std::int16_t>{-4, 0, 2, 0, 9, 0, INT16_MAX, 0}));
  EXPECT_EQ(ranks.to_host(), (std::vector<std::int32_t>{2, 0, 2, 1}));
}

TEST_P(Unique, ReducesAsAMapDoes) {
  Random random(25);
  for (int trial = 0; trial < 24; ++trial) {
    const auto updates = random.among<std::int64_t>({0, 5, 3'000});
    const auto width = random.among<std::int64_t>({1, 3, 40});
    const Reduce reduce = random.among({Reduce::sum, Reduce::mean, Reduce::max, Reduce::assign});
    const DType dtype = random.among({DType::f32, DType::bf16, DType::i32});
    std::vector<std::int64_t> keys(updates);
    for (std::int64_t& key : keys)
      key = (random.below(1 + random.below(300)) - 9) * 999'999'999'989;
    ScatterOptions options;
    options.sorted = random.one_in(4);
    options.exact = random.one_in(2);
    if (options.sorted) std::sort(keys.begin(), keys.end());
    if (random.one_in(2)) options.fill = 7;
    std::map<std::int64_t, std::vector<std::int64_t>> positions_of;
    for (std::int64_t e = 0; e < updates; ++e) positions_of[keys[e]].push_back(e);

    const auto capacity = static_cast<std::int64_t>(positions_of.size()) + random.below(3);
    Tensor src(dtype, {updates, width});
    Tensor out(dtype, {capacity, width});
    for (Tensor* const tensor : {&src, &out}) tensor->fill([&] { return random.below(9) - 4; });
    Terms terms(out.size());
    std::vector<std::int64_t> present;
    for (const auto& [key, positions] : positions_of) {
      for (const std::int64_t e : positions) {
        for (std::int64_t f = 0; f < width; ++f)
          terms[present.size() * width + f].push_back({src.value(e * width + f), e});
      }
      present.push_back(key);
    }

    const DeviceTensor result(device(), out);
    auto distinct = on(std::vector<std::int64_t>(capacity));
    auto count = on<std::int64_t>({-1});
    ASSERT_TRUE(is_ok(settle(scatter_unique(context(), result.view(), {distinct, count}, on(keys),
                                            DeviceTensor(device(), src).view(), reduce, options))));
    EXPECT_EQ(count.to_host()[0], present.size());
    present.resize(capacity, INT64_MAX);
    EXPECT_EQ(distinct.to_host(), present);
    Tensor expected = out;
    options.fill = options.fill.value_or(0);
    reference_reduce(terms, reduce, options, expected);
    ASSERT_TRUE(same_result(result.to_host(), expected, out)) << "trial " << trial;
  }
}

TEST_P(Unique, AProductAlongTheLastAxisLeavesOnes) {
  auto src = on<float>({2, 3, 5, 7, 11, 13});
  auto out = on(std::vector<float>(6));
  auto distinct = on(std::vector<std::uint32_t>(3));
  auto count = on<std::int64_t>({0});
  ASSERT_TRUE(is_ok(settle(scatter_unique(context(), view(out.data(), {2, 3}), {distinct, count},
                                          on<std::uint32_t>({4'000'000'000, 8, 4'000'000'000}),
                                          view(src.data(), {2, 3}), Reduce::mul, {-1}))));
  EXPECT_EQ(out.to_host(), (std::vector<float>{3, 10, 1, 11, 91, 1}));
}

TEST_P(Unique, TooSmallACapacityIsAnError) {
  std::vector<std::int64_t> values(5'000);
  std::generate(values.begin(), values.end(), [next = 0]() mutable { return next++ % 2'000 * 7; });
  const auto keys = on(values);
  for (const std::size_t capacity : {0, 1, 40, 1'999}) {
    const std::string words = "more distinct keys than the capacity of " + std::to_string(capacity);
    const std::vector<std::int64_t> before(capacity, 3);
    auto distinct = on(before);
    auto out = on(before);
    auto count = on<std::int64_t>({-1});
    auto ranks = on(std::vector<std::int32_t>(values.size(), -1));
    EXPECT_TRUE(is_error(settle(unique(context(), {distinct, count}, ranks, keys)),
                         Status::Code::invalid_argument, words));
    EXPECT_TRUE(is_error(settle(scatter_unique(context(), out, {distinct, count}, keys, keys)),
                         Status::Code::invalid_argument, words));
    // The CPU writes nothing, and a GPU gives a result with no keys.
    const bool is_cpu = device().is_cpu();
    EXPECT_EQ(ranks.to_host(), std::vector<std::int32_t>(values.size(), -1));
    EXPECT_EQ(count.to_host()[0], is_cpu ? -1 : 0);
    EXPECT_EQ(distinct.to_host(), std::vector<std::int64_t>(capacity, is_cpu ? 3 : INT64_MAX));
    EXPECT_EQ(out.to_host(), std::vector<std::int64_t>(capacity, is_cpu ? 3 : 0));
  }
}

TEST_P(Unique, BadArgumentsAreNamed) {
  const auto keys = on<std::int64_t>({4, 4});
  auto distinct = on<std::int64_t>({0, 0});
  auto count = on<std::int64_t>({-1});
  auto ints = on<std::int32_t>({0, 0});
  auto more_ints = on<std::int32_t>({0, 0});
  auto one = on<float>({0});
  auto two = on<float>({0, 0});
  const auto src = on<float>({1, 2});
  const auto expect_refused = [&](const Status& status, const char* words) {
    EXPECT_TRUE(is_error(status, Status::Code::invalid_argument, words));
    EXPECT_EQ(count.to_host()[0], -1);
  };
  const DistinctKeys found{distinct, count};
  expect_refused(unique(context(), found, ints, src), "keys (f32[2]) must be integers");
  expect_refused(unique(context(), found, ints, view(keys.data(), {2, 1})), "along one axis");
  expect_refused(unique(context(), found, ints, view(keys.data(), {1LL << 31}, {0})), "limit");
  expect_refused(unique(context(), {more_ints, count}, ints, keys), "the dtype of keys");
  expect_refused(unique(context(), {distinct, one}, ints, keys), "must be one i64");
  expect_refused(unique(context(), found, two, keys), "must be i32");
  expect_refused(unique(context(), found, ints, distinct), "overlaps keys");
  expect_refused(scatter_unique(context(), one, found, keys, src), "as long as out");
  expect_refused(scatter_unique(context(), two, found, keys, one), "as long as src");
  expect_refused(scatter_unique(context(), ints, found, keys, src), "differ in dtype");
}

}  // namespace
}  // namespace strew::test
