// Who may reuse a block of the cache, and when it waits or frees.
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "strew/kernels/gpu/runtime/scratch_cache.h"
#include "strew/tests/gpu_host/fake_runtime.h"

namespace strew::test {
namespace {

using detail::gpu::ScratchCache;
using detail::gpu::vendor::Stream;
using Waits = std::vector<std::pair<const void*, const void*>>;

constexpr std::size_t kMiB = 1 << 20;
constexpr std::size_t kLimit = 16 * kMiB;

class FakeGpuScratch : public testing::Test {
 protected:
  Stream new_stream() { return static_cast<Stream>(runtime.address_for(1)); }

  // As an op does: it gives the block back while a kernel still uses it.
  void* use(std::size_t bytes, Stream on) {
    void* const block = cache.take(bytes, on);
    if (block == nullptr) return nullptr;
    EXPECT_GE(runtime.blocks.at(block), bytes);
    ++runtime.unfinished_launches;
    cache.give_back(block, on);
    return block;
  }

  [[nodiscard]] bool is_allocated(const void* block) const {
    return runtime.blocks.count(block) != 0;
  }

  void TearDown() override { EXPECT_EQ(runtime.frees_under_kernels, 0); }

  fake::Runtime& runtime = fake::plug_in(fake::cards().front());
  ScratchCache cache{kLimit};
  Stream stream = new_stream();
  Stream other = new_stream();
};

TEST_F(FakeGpuScratch, GivesAStreamItsSmallestBlockThatFits) {
  const void* const small = use(kMiB, stream);
  const void* const large = use(3 * kMiB, stream);
  EXPECT_NE(small, large);
  EXPECT_EQ(use(4 * kMiB, stream), large);
  EXPECT_EQ(use(100, stream), small);
  EXPECT_EQ(runtime.synchronizations, 0);
}

TEST_F(FakeGpuScratch, OrdersAReuseAfterTheLastUse) {
  use(kMiB, stream);
  EXPECT_EQ(runtime.waits, Waits{});
  const void* const block = use(kMiB, stream);
  EXPECT_EQ(runtime.waits, (Waits{{stream, stream}}));
  runtime.refuses_waits = true;
  EXPECT_NE(use(kMiB, stream), block);
}

TEST_F(FakeGpuScratch, SharesNoBlockBetweenStreamsOrOpenCalls) {
  const void* const block = use(kMiB, stream);
  EXPECT_NE(use(kMiB, other), block);
  EXPECT_EQ(cache.take(kMiB, stream), block);
  EXPECT_NE(cache.take(kMiB, stream), block);
}

TEST_F(FakeGpuScratch, FreesTheOldestBeyondItsLimitOnceItsStreamIsDone) {
  const void* const oldest = use(kLimit / 2, other);
  const void* const newer = use(kLimit / 2, new_stream());
  EXPECT_TRUE(is_allocated(oldest));
  use(kMiB, stream);
  EXPECT_FALSE(is_allocated(oldest));
  EXPECT_TRUE(is_allocated(newer));
  EXPECT_EQ(runtime.waits, (Waits{{stream, other}}));
}

TEST_F(FakeGpuScratch, FreesABlockThatIsOverItsLimitAndKeepsTheRest) {
  const void* const small = use(kMiB, stream);
  const std::int64_t held = runtime.held;
  EXPECT_FALSE(is_allocated(use(kLimit + 1, stream)));
  EXPECT_TRUE(is_allocated(small));
  EXPECT_EQ(runtime.held, held);
}

TEST_F(FakeGpuScratch, KeepsFewBlocksOfStreamsThatComeAndGo) {
  for (int i = 0; i < 200; ++i) use(1, new_stream());
  EXPECT_EQ(runtime.blocks.size(), ScratchCache::kMostIdleBlocks);
}

TEST_F(FakeGpuScratch, GivesUpItsIdleBlocksAndItsRoundingWhenMemoryIsShort) {
  runtime.free_bytes = 5 * kMiB;
  use(2 * kMiB, other);
  EXPECT_NE(use(5 * kMiB, stream), nullptr);
  EXPECT_EQ(use(6 * kMiB, stream), nullptr);
  EXPECT_EQ(runtime.held, 0);
}

TEST_F(FakeGpuScratch, LosesNothingIfItCannotMakeAnEvent) {
  runtime.failing_call = 0;
  EXPECT_EQ(use(kMiB, stream), nullptr);
  EXPECT_EQ(runtime.held, 0);
}

TEST_F(FakeGpuScratch, LeavesAGraphItsOwnBlocksForGood) {
  const void* const before = use(kMiB, stream);
  runtime.is_capturing = true;
  runtime.captured_stream = stream;
  const void* const captured = use(kMiB, stream);
  const void* const huge = use(2 * kLimit, stream);
  EXPECT_NE(captured, before);
  EXPECT_EQ(use(kMiB, stream), captured);
  ++runtime.capture_id;
  EXPECT_NE(use(kMiB, stream), captured);
  runtime.free_bytes = 0;
  EXPECT_EQ(use(2 * kMiB, stream), nullptr);
  EXPECT_EQ(runtime.synchronizations + runtime.broken_captures, 0);
  EXPECT_EQ(runtime.waits, Waits{});

  runtime.is_capturing = false;
  runtime.captured_stream = nullptr;
  EXPECT_EQ(use(kMiB, stream), before);
  EXPECT_EQ(use(2 * kMiB, stream), nullptr);
  EXPECT_TRUE(is_allocated(captured));
  EXPECT_TRUE(is_allocated(huge));
}

}  // namespace
}  // namespace strew::test
