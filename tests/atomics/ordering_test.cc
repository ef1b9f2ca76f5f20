// Memory orders and fences. Under ThreadSanitizer, a missing edge shows even where the hardware
// would hide it.
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "strew/tests/atomics/bodies.h"
#include "strew/tests/atomics/target.h"

namespace strew::test {
namespace {

constexpr std::uint32_t kGroups = kMaxCellBytes / sizeof(Group);
constexpr int kRepeats = 20;

// The members of a group are far apart, and so on different threads and blocks.
Steps groups_of(std::uint64_t members, Op op, Form form) {
  Steps steps;
  for (std::uint64_t member = 0; member < members; ++member) {
    for (std::uint32_t group = 0; group < kGroups; ++group) {
      steps.push_back({op, form, group, {member, (group + 1) << 4 * member}});
    }
  }
  return steps;
}

void expect_last_one_sees_all(const Target& target, Form form) {
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    Bytes groups(kGroups * sizeof(Group));
    Steps steps = groups_of(Group::kMembers, Op::inc, form);
    target.run(groups, steps);
    std::vector<std::uint64_t> sums(kGroups);
    for (const Step& step : steps) sums[step.cell] += step.result[0];
    for (std::uint32_t group = 0; group < kGroups; ++group)
      ASSERT_EQ(sums[group], (group + 1) * 0x1111);
  }
}

TEST_P(Ordering, AcquireSeesWhatWasReleased) {
  expect_last_one_sees_all(GetParam(), Form::op_fetch);
}

TEST_P(Ordering, FencesOrderRelaxedOperations) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer does not model fences";
#endif
  expect_last_one_sees_all(GetParam(), Form::plain);
}

// With any order weaker than seq_cst, a store buffer lets both threads read zero.
void expect_one_sees_the_other(const Target& target, Form form) {
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    Bytes groups(kGroups * sizeof(Group));
    Steps steps = groups_of(2, Op::store, form);
    target.run(groups, steps);
    for (std::uint32_t group = 0; group < kGroups; ++group) {
      ASSERT_NE(steps[group].result[0] + steps[kGroups + group].result[0], 0U);
    }
  }
}

TEST_P(Ordering, SequentialStoresComeBeforeLaterLoads) {
  if (std::getenv("STREW_UNDER_QEMU") != nullptr) {
    GTEST_SKIP() << "qemu lets LDAR pass an earlier STLR, which Arm does not";
  }
  expect_one_sees_the_other(GetParam(), Form::op_fetch);
}

TEST_P(Ordering, ASequentialFenceKeepsAStoreBeforeALoad) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer does not model fences";
#endif
  expect_one_sees_the_other(GetParam(), Form::plain);
}

// (1 + 2^-12)^2 rounds to 1 + 2^-11. A fused multiply-add would keep the 2^-24.
TEST_P(Ordering, AnOperandIsRoundedBeforeItIsAdded) {
  Group group{0, {}, -1};
  Bytes bytes(sizeof group);
  std::memcpy(bytes.data(), &group, sizeof group);
  Steps steps = {{Op::add, Form::op_fetch, 0, {kF32.encode(1 + 0x1p-12L)}}};
  run(bytes, steps);
  std::memcpy(&group, bytes.data(), sizeof group);
  EXPECT_EQ(group.sum, 0x1p-11F);
  EXPECT_EQ(kF32.decode(steps[0].result[0]), 0x1p-11L);
}

}  // namespace
}  // namespace strew::test
