// What a card's table and instructions do to the host's plans. tests/gpu_host pins whole choices.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "strew/atomics/bits.h"
#include "strew/kernels/gpu/atomic/plans/contention.h"
#include "strew/kernels/gpu/dispatch/select.h"
#include "strew/tests/dispatch/cards.h"
#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

using detail::Problem;
using detail::gpu::Properties;

template <class Number, class Constants>
bool are_all_positive(const Constants& constants) {
  const auto all =
      detail::bit_cast<std::array<Number, sizeof constants / sizeof(Number)>>(constants);
  return std::all_of(all.begin(), all.end(), [](Number constant) { return constant > 0; });
}

Problem sum_of_rows(std::int64_t updates, std::int64_t width, detail::Slot slots) {
  Problem problem;
  problem.updates = updates;
  problem.width = width;
  problem.slots = slots;
  problem.values.row_stride = problem.out.row_stride = width;
  return problem;
}

// A constant that a table leaves out would be zero.
TEST(Tuning, EveryCardHasEveryConstant) {
  for (const char* const architecture :
       {"sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120", "gfx90a", "gfx942",
        "gfx950", "gfx1100", "gfx1201"}) {
    const detail::gpu::Tuning tuning = detail::gpu::tuning_for(architecture);
    EXPECT_NE(tuning.measured_on, nullptr) << architecture;
    EXPECT_TRUE(are_all_positive<double>(tuning.costs)) << architecture;
    EXPECT_TRUE(are_all_positive<double>(tuning.thresholds)) << architecture;
    EXPECT_TRUE(are_all_positive<std::int64_t>(tuning.launches)) << architecture;
  }
}

TEST(Tuning, TheCardsTableDecidesTheChoice) {
  const Problem problem = sum_of_rows(1 << 20, 128, 1 << 17);
  Properties card = h100();
  EXPECT_EQ(select_strategy(card, problem, Strategy::automatic).strategy, Strategy::grouped);
  card.tuning.costs.sorted_update *= 100;
  EXPECT_EQ(select_strategy(card, problem, Strategy::automatic).strategy, Strategy::privatized);
}

// Every update may go to one slot, and a loop would then retry for each of the others.
TEST(Tuning, CardsWhoseAddsLoopLetFewUpdatesMeetUnmerged) {
  const Problem wide = sum_of_rows(1000, 32, 100);
  const Problem narrow = sum_of_rows(1000, 1, 100);
  for (const char* const architecture : {"gfx90a", "gfx1030", "gfx1100", "gfx1201"}) {
    const Properties card = amd_card(architecture);
    EXPECT_NE(select_strategy(card, wide, Strategy::automatic).strategy, Strategy::direct)
        << architecture;
    EXPECT_TRUE(is_worth_aggregating(card, narrow)) << architecture;
  }
  for (const char* const architecture : {"gfx942", "gfx950"}) {
    const Properties card = amd_card(architecture);
    EXPECT_EQ(select_strategy(card, wide, Strategy::automatic).strategy, Strategy::direct)
        << architecture;
    EXPECT_FALSE(is_worth_aggregating(card, narrow)) << architecture;
  }
}

TEST(Tuning, VectorAtomicsNeedTheInstructionAndAlignedRowsOfFloats) {
  const Problem aligned = sum_of_rows(1000, 8, 100);
  Properties card = h100();
  EXPECT_EQ(atomic_elements(card, aligned), 4);
  EXPECT_EQ(atomic_elements(card, sum_of_rows(1000, 6, 100)), 1);

  alignas(16) float row[2] = {};
  Problem problem = aligned;
  problem.out.data = row + 1;
  EXPECT_EQ(atomic_elements(card, problem), 1);
  // A narrow float's accumulators are not in its output.
  problem.dtype = DType::bf16;
  EXPECT_EQ(atomic_elements(card, problem), 4);
  problem.values.data = row + 1;
  EXPECT_EQ(atomic_elements(card, problem), 1);

  problem = aligned;
  problem.fold = detail::Fold::max;
  EXPECT_EQ(atomic_elements(card, problem), 1);

  card.has_vector_atomics = false;
  EXPECT_EQ(atomic_elements(card, aligned), 1);
}

}  // namespace
}  // namespace strew::test
