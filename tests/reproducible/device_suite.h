// The tests that run alike on CpuThreads and on a GpuStream.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <string>
#include <vector>

#include "strew/atomics/transform_scatter.h"
#include "strew/bench/reproducible/platforms.h"
#include "strew/tests/reproducible/reference.h"
#include "strew/tests/support/hard_terms.h"

namespace strew::test {

inline constexpr std::int64_t kUpdates = 60001;
inline constexpr std::int64_t kSlots = 3001;  // Several slots share each line of a cache.
inline constexpr float kUnderOne = 0x1.fffffep-1F;

// Of each four items, the first emits no update and the last three, so a warp's lanes diverge.
template <class Value>
struct EmitStored {
  static constexpr std::int64_t kUpdatesInFourItems = 6;

  template <class Emit>
  STREW_HOST_DEVICE void operator()(std::int64_t item, Emit& emit) const {
    const std::int64_t mine = item % 4;
    const std::int64_t first = item / 4 * kUpdatesInFourItems + mine * (mine - 1) / 2;
    for (std::int64_t i = first; i < first + mine && i < count; ++i) {
      emit(updates[i].slot, updates[i].value);
    }
  }

  const Update<Value>* updates;
  std::int64_t count;
};

struct AddStored {
  STREW_HOST_DEVICE void operator()(std::int64_t i) const {
    atomic_add(out + updates[i].slot, updates[i].value);
  }

  const Update<float>* updates;
  ReproducibleView<float> out;
};

// Every update changes it, so a lost or repeated one shows.
struct alignas(8) Tally {
  std::uint32_t count;
  std::uint32_t product;
};

struct CombineTallies {
  STREW_HOST_DEVICE Tally operator()(Tally a, Tally b) const {
    return {a.count + b.count, a.product * b.product};
  }
};

template <class T>
struct Scattered {
  std::vector<T> out;
  ScatterReport report;
};

template <class Platform>
class PlatformTest : public testing::Test {
 protected:
  template <class T>
  using Buffer = support::Buffer<Platform, T>;

  void SetUp() override {
    const std::string why = Platform::why_unavailable();
    if (why.empty()) return;
    ASSERT_EQ(std::getenv("STREW_REQUIRE_GPU"), nullptr) << why;
    GTEST_SKIP() << why;
  }

  // The output and the report start dirty, because the call must overwrite them.
  template <class Out, class Value, class Reduction>
  static Scattered<Out> scatter(const std::vector<Update<Value>>& updates, std::int64_t slots,
                                Reduction reduction) {
    const auto count = static_cast<std::int64_t>(updates.size());
    const Buffer<Update<Value>> stored(updates);
    const Buffer<std::uint8_t> dirty(std::vector<std::uint8_t>(slots * sizeof(Out), 0x55));
    const Buffer<ScatterReport> report(std::vector<ScatterReport>{{0, 0, 1e30F, 1e30}});
    auto* const out = reinterpret_cast<Out*>(dirty.data());
    transform_scatter(typename Platform::Device{}, count == 0 ? 0 : count * 2 / 3 + 3,
                      EmitStored<Value>{stored.data(), count}, out, slots, reduction,
                      report.data());
    Scattered<Out> result{std::vector<Out>(slots), report.to_host()[0]};
    if (slots != 0) Platform::copy(result.out.data(), out, slots * sizeof(Out));
    return result;
  }

  template <class Out, class Value>
  static Scattered<Out> sum_reproducibly(const std::vector<Update<Value>>& updates,
                                         std::int64_t slots) {
    const Buffer<ReproducibleAccumulator> scratch(
        std::vector<ReproducibleAccumulator>(slots, {-1, -1}));
    return scatter<Out>(updates, slots, ReproducibleSum{scratch.data()});
  }

  // add(updates, count, view) queues the adds.
  template <class Add>
  static Scattered<float> sum_through_view(const Updates& updates, std::int64_t slots, float bound,
                                           Add add) {
    const Buffer<Update<float>> stored(updates);
    const Buffer<float> stored_bound(std::vector<float>{bound});
    const Buffer<ReproducibleAccumulator> sums(
        std::vector<ReproducibleAccumulator>(slots, {-1, -1}));
    const Buffer<float> out(slots);
    const Buffer<ScatterReport> report(std::vector<ScatterReport>{{0, 0}});
    const ReproducibleView<float> view(sums.data(), stored_bound.data());
    const typename Platform::Device device;
    clear_sums(device, view, slots);
    add(stored.data(), static_cast<std::int64_t>(updates.size()), view);
    round_sums(device, view, slots, out.data(), report.data());
    return {out.to_host(), report.to_host()[0]};
  }

  // Slots 0 to 3 also get infinities and NaNs, and slots 5 and 9 a term over the bound.
  template <class Add>
  static void expect_view_to_match_reference(std::int64_t count, std::int64_t slots, Add add) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    const Updates unusual = {{0, kInfinity},     {1, -kInfinity}, {2, kInfinity}, {2, -kInfinity},
                             {3, std::nanf("")}, {9, 1},          {5, -2}};
    Random random(1);
    for (const SlotLaw law : kSlotLaws) {
      Updates updates = random_updates(random, law, count, slots);
      updates.insert(updates.end(), unusual.begin(), unusual.end());
      const Patterns expected = expected_sums(updates, slots, kUnderOne, kF32);
      for (int order = 0; order < 3; ++order, shuffle(random, updates)) {
        const Scattered<float> result = sum_through_view(updates, slots, kUnderOne, add);
        ASSERT_EQ(patterns_of(result.out), expected) << "law " << static_cast<int>(law);
        ASSERT_EQ(result.report.overflowed_slot, 5);
        ASSERT_EQ(result.report.message().rfind("slot 5 had a term over the bound", 0), 0U);
      }
    }
  }

  template <class T, class Reduction, class Combine>
  static void expect_plain_loop(Reduction reduction, T identity, Combine combine,
                                T (*draw)(Random&)) {
    Random random(2);
    for (const SlotLaw law : kSlotLaws) {
      std::vector<Update<T>> updates;
      std::vector<T> expected(kSlots, identity);
      for (const Update<float>& update : random_updates(random, law, kUpdates, kSlots)) {
        updates.push_back({update.slot, draw(random)});
        expected[update.slot] = combine(expected[update.slot], updates.back().value);
      }
      const Scattered<T> result = scatter<T>(updates, kSlots, reduction);
      ASSERT_EQ(patterns_of(result.out), patterns_of(expected)) << "law " << static_cast<int>(law);
      ASSERT_TRUE(result.report.ok());
    }
  }
};

// Sums of these are exact in any order.
template <class T>
T draw_whole_number(Random& random) {
  return static_cast<T>(random.below(201) - 100);
}

inline Tally draw_tally(Random& random) { return {1, static_cast<std::uint32_t>(random()) | 1}; }

template <class Platform>
class Passes : public PlatformTest<Platform> {};
TYPED_TEST_SUITE_P(Passes);

TYPED_TEST_P(Passes, AViewMatchesTheReferenceInAnyOrder) {
  // It takes this many to start a second CPU thread.
  this->expect_view_to_match_reference(
      140000, kSlots, [](const Update<float>* updates, std::int64_t count, auto view) {
        typename TypeParam::Device{}.for_each(count, AddStored{updates, view});
      });
}

TYPED_TEST_P(Passes, FindBoundCoversTheFiniteValues) {
  const auto bound_of = [](const std::vector<float>& values) {
    const support::Buffer<TypeParam, float> stored(values);
    const support::Buffer<TypeParam, float> bound(std::vector<float>{1e30F});
    find_bound(typename TypeParam::Device{}, stored.data(),
               static_cast<std::int64_t>(values.size()), bound.data());
    return bound.to_host()[0];
  };
  std::vector<float> values(kUpdates, 0.25F);
  values[7] = std::nanf("");
  values[8] = -std::numeric_limits<float>::infinity();
  values.back() = -5;
  EXPECT_EQ(bound_of(values), std::nextafter(8.0F, 0.0F));
  values[values.size() / 3] = 9;
  EXPECT_EQ(bound_of(values), std::nextafter(16.0F, 0.0F));
  EXPECT_EQ(bound_of({1e-44F}), std::nextafter(std::numeric_limits<float>::min(), 0.0F));
  EXPECT_EQ(bound_of({}), 0);
}

TYPED_TEST_P(Passes, AReproducibleSumMatchesTheReferenceInAnyOrder) {
  Random random(3);
  for (const SlotLaw law : kSlotLaws) {
    Updates updates = random_updates(random, law, kUpdates, kSlots);
    // The bound must follow the terms' scale, and ignore those that are not finite.
    for (Update<float>& update : updates) update.value *= 0x1p-30F;
    updates[0] = {0, std::numeric_limits<float>::infinity()};
    updates[1] = {1, std::nanf("")};
    const Patterns expected = expected_sums(updates, kSlots, kUnderOne * 0x1p-30F, kF32);
    for (int order = 0; order < 3; ++order, shuffle(random, updates)) {
      const auto result = this->template sum_reproducibly<float>(updates, kSlots);
      ASSERT_EQ(patterns_of(result.out), expected) << "law " << static_cast<int>(law);
      ASSERT_EQ(result.report.message(), "");
    }
  }
}

TYPED_TEST_P(Passes, AReproducibleSumRoundsOnceToOtherFormats) {
  Random random(4);
  const Updates updates = random_updates(random, SlotLaw::skewed, kUpdates, kSlots);
  EXPECT_EQ(patterns_of(this->template sum_reproducibly<bf16>(updates, kSlots).out),
            expected_sums(updates, kSlots, kUnderOne, kBf16));
  EXPECT_EQ(patterns_of(this->template sum_reproducibly<double>(updates, kSlots).out),
            expected_sums(updates, kSlots, kUnderOne, kF64));
}

TYPED_TEST_P(Passes, SumMinAndMaxMatchAPlainLoop) {
  const auto add = [](auto a, auto b) { return a + b; };
  const auto min = [](auto a, auto b) { return std::min(a, b); };
  const auto max = [](auto a, auto b) { return std::max(a, b); };
  this->expect_plain_loop(SumReduction{}, 0.0F, add, draw_whole_number<float>);
  this->expect_plain_loop(SumReduction{}, std::int64_t{0}, add, draw_whole_number<std::int64_t>);
  this->expect_plain_loop(MinReduction{}, INT32_MAX, min, draw_whole_number<std::int32_t>);
  this->expect_plain_loop(MinReduction{}, HUGE_VAL, min, draw_whole_number<double>);
  this->expect_plain_loop(MaxReduction{}, -HUGE_VALF, max, draw_whole_number<float>);
}

TYPED_TEST_P(Passes, NanReachesAMaximum) {
  Updates updates(kUpdates, {0, 1});
  updates[kUpdates / 2].value = -std::nanf("");
  EXPECT_TRUE(std::isnan(this->template scatter<float>(updates, 1, MaxReduction{}).out[0]));
}

TYPED_TEST_P(Passes, ACustomReductionMatchesAPlainLoop) {
  const Tally identity = {0, 1};
  this->expect_plain_loop(CustomReduction{identity, CombineTallies{}}, identity, CombineTallies{},
                          draw_tally);
}

TYPED_TEST_P(Passes, ABadSlotIsDroppedAndItsLowestItemReported) {
  Random random(5);
  Updates updates = random_updates(random, SlotLaw::uniform, kUpdates, kSlots);
  updates[6000] = {kSlots, 1e30F};
  updates[30000].slot = -1;
  updates[59000].slot = std::int64_t{1} << 32;
  const auto result = this->template sum_reproducibly<float>(updates, kSlots);
  EXPECT_EQ(patterns_of(result.out), expected_sums(updates, kSlots, kUnderOne, kF32));
  EXPECT_FALSE(result.report.ok());
  EXPECT_EQ(result.report.item_with_bad_slot, 4001);
  EXPECT_EQ(result.report.message().rfind("item 4001 emitted a slot outside the output", 0), 0U);
}

TYPED_TEST_P(Passes, ThereMayBeNoItemsOrNoSlots) {
  const auto no_items = this->template sum_reproducibly<float>(Updates{}, 3);
  EXPECT_EQ(patterns_of(no_items.out), Patterns(3, 0));
  EXPECT_TRUE(no_items.report.ok());
  EXPECT_EQ(this->template sum_reproducibly<float>(Updates{{0, 1}}, 0).report.item_with_bad_slot,
            1);
}

REGISTER_TYPED_TEST_SUITE_P(Passes, AViewMatchesTheReferenceInAnyOrder,
                            FindBoundCoversTheFiniteValues,
                            AReproducibleSumMatchesTheReferenceInAnyOrder,
                            AReproducibleSumRoundsOnceToOtherFormats, SumMinAndMaxMatchAPlainLoop,
                            NanReachesAMaximum, ACustomReductionMatchesAPlainLoop,
                            ABadSlotIsDroppedAndItsLowestItemReported, ThereMayBeNoItemsOrNoSlots);

}  // namespace strew::test
