// What ops do to the process's heap, and what its failure does to them. It replaces operator new,
// so it is a program of its own.
#include <gtest/gtest.h>
#include <malloc.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>
#include <vector>

#include "strew/tests/support/backends.h"
#include "strew/tests/support/every_op.h"

namespace {

std::atomic<std::int64_t> live_blocks = 0;
std::atomic<std::int64_t> until_failure = -1;  // The allocation that finds zero here fails.

}  // namespace

// Not inlined, or GCC would see malloc and delete as a mismatched pair.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  void* const block = until_failure-- == 0 ? nullptr : std::malloc(bytes + 1);
  if (block == nullptr) throw std::bad_alloc();
  ++live_blocks;
  return block;
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
  live_blocks -= block != nullptr ? 1 : 0;
  std::free(block);
}

void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }

namespace strew::test {
namespace {

// Calls attempt() with its first allocation failing, then its second, until it makes no more.
// Returns how many it makes.
template <class Attempt, class Inspect>
std::int64_t fail_each_allocation(Attempt attempt, Inspect inspect) {
  for (std::int64_t victim = 0;; ++victim) {
    bool succeeded = false;
    until_failure = victim;
    try {
      succeeded = attempt();
    } catch (const std::bad_alloc&) {
      succeeded = false;
    }
    const bool was_spared = until_failure.exchange(-1) >= 0;
    inspect(succeeded);
    if (!was_spared) continue;
    EXPECT_TRUE(succeeded);
    return victim;
  }
}

// `call` runs the op on an output.
template <class Call>
std::int64_t expect_all_or_nothing(const OpCall& op, Call call) {
  EagerPool alone(1);
  Tensor expected = op.out;
  EXPECT_TRUE(is_ok(op.call(Context::cpu(&alone), expected.view())));
  Tensor out = op.out;
  const auto inspect = [&](bool succeeded) {
    EXPECT_TRUE(out.storage() == (succeeded ? expected : op.out).storage()) << op.name;
    out = op.out;
  };
  return fail_each_allocation([&] { return call(out.view()).ok(); }, inspect);
}

TEST(Heap, AFailureLeavesTheWholeResultOrNoneAndNoLeak) {
  EagerPool alone(1);
  const auto device = support::open_cpu(&alone);
  for (const OpCall& op : every_op(*device, 500)) {
    const std::int64_t before = live_blocks;
    const std::int64_t allocations = expect_all_or_nothing(op, [&](const View& out) {
      EagerPool pool(3);
      return op.call(Context::cpu(&pool), out);
    });
    EXPECT_EQ(live_blocks, before) << op.name;
    EXPECT_GT(allocations, 5) << op.name;
  }
}

TEST(Heap, APlanIsWholeOrAbsent) {
  const std::vector<int> index(2000, 1);
  std::vector<int> sums(2);
  const auto attempt = [&] {
    EagerPool pool(3);
    const Context context = Context::cpu(&pool);
    return scatter_add(context, sums, Plan(context, index, 2), index).ok();
  };
  const std::int64_t before = live_blocks;
  fail_each_allocation(
      attempt, [&](bool succeeded) { EXPECT_EQ(std::exchange(sums[1], 0), succeeded ? 2000 : 0); });
  EXPECT_EQ(live_blocks, before);
}

TEST(Heap, StaysFlatOverManyCalls) {
  constexpr std::size_t kCalls = 100'000;
  EagerPool pool(2);
  const auto device = support::open_cpu(&pool);
  const std::vector<OpCall> ops = every_op(*device, 64);
  std::vector<Tensor> first;
  const auto call = [&](std::size_t number) {
    const OpCall& op = ops[number % ops.size()];
    Tensor out = op.out;
    ASSERT_TRUE(is_ok(op.call(device->context(), out.view())));
    if (number < ops.size()) first.push_back(out);
    ASSERT_TRUE(out.storage() == first[number % ops.size()].storage()) << op.name;
  };
  const auto bytes_in_use = [] {
    const struct mallinfo2 heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
  };
  constexpr std::size_t kWarmUp = 2000;
  for (std::size_t number = 0; number < kWarmUp; ++number) call(number);
  const double before = bytes_in_use();
  for (std::size_t number = kWarmUp; number < kWarmUp + kCalls && !HasFailure(); ++number)
    call(number);
  // The smallest block, lost by just one of the ops, would come to twice this.
  EXPECT_LT(bytes_in_use() - before, 16.0 * kCalls / ops.size());
}

// That pool starts after the op has filled its output. This test is last, since the pool's threads
// outlive it, and free their own blocks at any time.
TEST(Heap, TheDefaultPoolSurvivesAFailureToStart) {
  EagerPool alone(1);
  const auto device = support::open_cpu(&alone);
  const OpCall op = every_op(*device, 200'000)[0];
  expect_all_or_nothing(op, [&](const View& out) { return op.call(Context::cpu(), out); });
}

}  // namespace
}  // namespace strew::test
