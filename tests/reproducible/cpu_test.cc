#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "strew/atomics/transform_scatter.h"
#include "strew/tests/reproducible/device_suite.h"

namespace strew::test {
namespace {

// It runs the GPU's cache on host threads, one block after another, so that a machine with no GPU
// tests all of that cache but its warp aggregation.
struct HostBlocks : CpuThreads {
  static constexpr std::int64_t kThreads = 4;
  static constexpr std::int64_t kTile = 1 << 14;

  template <class Function, class Reducer>
  void scatter(const detail::ScatterTask<Function, Reducer>& task) const {
    for (std::int64_t begin = 0; begin < task.items; begin += kTile) {
      typename detail::BlockCache<Reducer>::Storage storage;
      const detail::BlockCache<Reducer> cache(storage, task.reducer, task.out, begin / kTile);
      for (unsigned line = 0; line < detail::LineMap::kLines; ++line) cache.clear(line);
      std::vector<std::thread> threads;
      for (std::int64_t first = begin; first < begin + kThreads; ++first) {
        threads.emplace_back([&, first] {
          const std::int64_t end = std::min(begin + kTile, task.items);
          for (std::int64_t item = first; item < end; item += kThreads) task.run(item, cache);
        });
      }
      for (std::thread& thread : threads) thread.join();
      for (unsigned line = 0; line < detail::LineMap::kLines; ++line) cache.flush(line);
    }
  }
};

struct OnHostBlocks : support::OnCpu {
  using Device = HostBlocks;
};

}  // namespace

INSTANTIATE_TYPED_TEST_SUITE_P(cpu, Passes, support::OnCpu, );
INSTANTIATE_TYPED_TEST_SUITE_P(host_blocks, Passes, OnHostBlocks, );

namespace {

// It counts the atomics that reach the output.
struct CountingReducer : detail::BuiltinReducer<detail::op::Add, int> {
  template <MemoryScope Scope>
  void merge(int* target, int partial) const {
    if (Scope == MemoryScope::device && target == watched) ++*merges;
    BuiltinReducer::merge<Scope>(target, partial);
  }

  const int* watched;
  std::atomic<int>* merges;
};

template <class Device>
void expect_few_atomics_on_a_hot_slot(const Device& device) {
  constexpr std::int64_t kItems = HostBlocks::kTile;
  std::vector<int> out(kItems);
  std::atomic<int> merges = 0;
  // The first half of the items would fill a cache that admitted every slot.
  const auto cold_then_hot = [](std::int64_t item, auto& emit) {
    emit(item < kItems / 2 ? item + 1 : 0, 1);
  };
  device.scatter(detail::ScatterTask<decltype(cold_then_hot), CountingReducer>{
      kItems, cold_then_hot, {{}, out.data(), &merges}, out.data(), kItems, nullptr});
  EXPECT_EQ(out[0], kItems / 2);
  EXPECT_LT(merges, 64);
}

TEST(SlotCaches, KeepAHotSlotFromTheOutputHoweverLateItComes) {
  expect_few_atomics_on_a_hot_slot(CpuThreads(4));
  expect_few_atomics_on_a_hot_slot(HostBlocks());
}

TEST(SlotCaches, ALineAndATagGiveBackTheSlot) {
  Random random(1);
  for (std::uint32_t seed = 0; seed < 1000; ++seed) {
    const detail::LineMap map(seed);
    const std::int64_t slot = detail::LineMap::kMaxSlots - 1 - (seed == 0 ? 0 : random() >> 24);
    ASSERT_NE(detail::LineMap::tag_of(slot), detail::LineMap::kNoTag);
    ASSERT_EQ(map.slot_at(map.line_of(slot), detail::LineMap::tag_of(slot)), slot);
  }
}

TEST(CustomReduction, LosesNothingUnderContention) {
  // Yielding in the middle of a merge makes the threads collide even on one core.
  const auto slow_add = [](std::int64_t a, std::int64_t b) {
    if ((a + b) % 7 == 0) std::this_thread::yield();
    return a + b;
  };
  const detail::CustomReducer<std::int64_t, decltype(slow_add)> reducer{0, slow_add};
  std::int64_t total = 0;
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 1; i <= 2000; ++i) reducer.merge<MemoryScope::device>(&total, i);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(total, 8 * 2001 * 1000);
}

TEST(TransformScatter, TheNumberOfThreadsDoesNotChangeTheBits) {
  Random random(1);
  const Updates updates = random_updates(random, SlotLaw::skewed, kUpdates, kSlots);
  const Patterns expected = expected_sums(updates, kSlots, kUnderOne, kF32);
  const auto emit_one = [&](std::int64_t i, auto& emit) {
    emit(updates[i].slot, updates[i].value);
  };
  std::vector<ReproducibleAccumulator> scratch(kSlots);
  std::vector<float> out(kSlots);
  ScatterReport report;
  for (const int threads : {1, 3, 13}) {
    transform_scatter(CpuThreads(threads), kUpdates, emit_one, out.data(), kSlots,
                      ReproducibleSum{scratch.data()}, &report);
    EXPECT_EQ(patterns_of(out), expected) << threads << " threads";
  }
}

TEST(TransformScatter, AFunctionWhoseTermsGrowBetweenPassesIsReported) {
  float term = 1;
  const auto growing = [&](std::int64_t /*item*/, auto& emit) { emit(1, term *= 2); };
  ReproducibleAccumulator scratch[2];
  float out[2];
  ScatterReport report;
  transform_scatter(CpuThreads(), 1, growing, out, 2, ReproducibleSum{scratch}, &report);
  EXPECT_EQ(report.overflowed_slot, 1);
  EXPECT_TRUE(std::isnan(out[1]));
}

TEST(TransformScatter, AnExceptionFromAnotherThreadReachesTheCaller) {
  const auto failing = [](std::int64_t item, auto& /*emit*/) {
    if (item == kUpdates - 1) throw std::domain_error("the last item");
  };
  float out = 0;
  ScatterReport report;
  EXPECT_THROW(
      transform_scatter(CpuThreads(4), kUpdates, failing, &out, 1, SumReduction{}, &report),
      std::domain_error);
}

TEST(TransformScatter, ABadArgumentIsNamedAndNothingIsWritten) {
  float out = 7;
  ScatterReport report;
  alignas(16) char bytes[32] = {};
  auto* const aligned = reinterpret_cast<ReproducibleAccumulator*>(bytes);
  auto* const misaligned = reinterpret_cast<ReproducibleAccumulator*>(bytes + 8);
  const auto expect_refusal = [](const std::string& cause, std::int64_t items, float* to,
                                 std::int64_t slots, ReproducibleAccumulator* scratch,
                                 ScatterReport* where) {
    try {
      const auto emit_one = [](std::int64_t /*item*/, auto& emit) { emit(0, 1); };
      transform_scatter(CpuThreads(), items, emit_one, to, slots, ReproducibleSum{scratch}, where);
      ADD_FAILURE() << "accepted: " << cause;
    } catch (const std::invalid_argument& error) {
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  };
  expect_refusal("items cannot be negative", -1, &out, 1, aligned, &report);
  expect_refusal("the output cannot have a negative size", 1, &out, -1, aligned, &report);
  expect_refusal("over 2^40 slots", 1, &out, INT64_MAX, aligned, &report);
  expect_refusal("the output is null", 1, nullptr, 1, aligned, &report);
  expect_refusal("the report is null", 1, &out, 1, aligned, nullptr);
  expect_refusal("ReproducibleSum is null", 1, &out, 1, nullptr, &report);
  expect_refusal("aligned to 16 bytes", 1, &out, 1, misaligned, &report);
  EXPECT_EQ(out, 7);
  EXPECT_THROW(CpuThreads(0), std::invalid_argument);
}

}  // namespace
}  // namespace strew::test
