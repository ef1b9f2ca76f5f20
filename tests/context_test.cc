// What a caller can lend to a context.
#include <gtest/gtest.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <thread>
#include <unsupported/Eigen/CXX11/ThreadPool>
#include <vector>

#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

// Hands out exactly what is asked for, filled with rubbish, and with a guard after it.
class CheckingAllocator final : public Allocator {
 public:
  CheckingAllocator(const support::Device& device, bool refuses)
      : device_(device), refuses_(refuses) {}

  void* allocate(std::size_t bytes) override {
    ++allocations;
    if (refuses_) return nullptr;
    block_ = std::make_unique<support::Array<std::uint8_t>>(
        device_, std::vector<std::uint8_t>(bytes + 2 * kAlignment, kRubbish));
    offset_ = -reinterpret_cast<std::uintptr_t>(block_->data()) % kAlignment;
    return block_->data() + offset_;
  }

  void deallocate(void* block, std::size_t bytes) override {
    ++releases;
    EXPECT_EQ(block, block_->data() + offset_);
    const std::vector<std::uint8_t> contents = block_->to_host();
    for (std::size_t i = offset_ + bytes; i < contents.size(); ++i)
      ASSERT_EQ(contents[i], kRubbish);
  }

  int allocations = 0;
  int releases = 0;

 private:
  static constexpr std::uint8_t kRubbish = 0x7B;
  const support::Device& device_;
  bool refuses_;
  std::unique_ptr<support::Array<std::uint8_t>> block_;
  std::size_t offset_ = 0;
};

class LentAllocator : public ScatterFixture {
 protected:
  // Every strategy needs scratch memory for a narrow dtype.
  void expect_with(CheckingAllocator& allocator, Status::Code code) {
    const Tensor out = randomised({dtype(), {30, 24}});
    const Tensor index = random_index(support::Law::zipf, 777, 30);
    const Tensor src = randomised({dtype(), {777, 24}});
    const DeviceTensor device_out(device(), out);
    const Context lent = device().context_with(allocator);
    const Status status = settle(
        scatter_add(lent, device_out.view(), DeviceTensor(device(), index).view(),
                    DeviceTensor(device(), src).view(), {0, Bounds::error, false, strategy()}));
    EXPECT_EQ(status.code(), code) << status.message();
    const Tensor expected =
        status.ok() ? reference_scatter(Reduction::sum, out, index, src, 0, Bounds::error) : out;
    EXPECT_TRUE(same_result(device_out.to_host(), expected, out));
  }
};
INSTANTIATE_TEST_SUITE_P(All, LentAllocator, scatter_parameters(devices(), {DType::bf16}),
                         JoinedName());

TEST_P(LentAllocator, IsAskedOnceAndRepaid) {
  CheckingAllocator allocator(device(), false);
  expect_with(allocator, Status::Code::ok);
  EXPECT_EQ(allocator.allocations, 1);
  EXPECT_EQ(allocator.releases, 1);
}

TEST_P(LentAllocator, RefusalLeavesTheOutputUnchanged) {
  CheckingAllocator allocator(device(), true);
  expect_with(allocator, Status::Code::out_of_memory);
  EXPECT_EQ(allocator.releases, 0);
}

// Large enough to be split among threads.
std::vector<std::int64_t> count_in_parallel(const Context& context) {
  std::vector<std::int64_t> counts(2);
  EXPECT_TRUE(is_ok(bincount(context, counts, std::vector<std::int32_t>(1'000'000, 1))));
  return counts;
}

TEST(ThreadPoolTest, RunsEachTaskOnce) {
  for (const int threads : {1, 4}) {
    ThreadPool pool(threads);
    std::vector<std::atomic<int>> runs(100);
    pool.run(100, [&](int task) { ++runs[task]; });
    for (const std::atomic<int>& count : runs) EXPECT_EQ(count, 1);
  }
}

TEST(ThreadPoolTest, OpsWorkOnEveryThreadOfABorrowedPool) {
  Eigen::ThreadPool eigen_pool(2);
  ThreadPool pool(eigen_pool);
  std::promise<std::vector<std::int64_t>> results[2];
  for (auto& result : results) {
    eigen_pool.Schedule([&] { result.set_value(count_in_parallel(Context::cpu(&pool))); });
  }
  for (auto& result : results) EXPECT_EQ(result.get_future().get(), (Sizes{0, 1'000'000}));
}

TEST(ContextTest, ThreadsShareTheDefault) {
  const Context context = Context::cpu();
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] { EXPECT_EQ(count_in_parallel(context), (Sizes{0, 1'000'000})); });
  }
  for (std::thread& thread : threads) thread.join();
}

// A build has one vendor at most, so there is always one to report.
TEST(ContextTest, OpsReportAMissingGpu) {
  int unimplemented = 0;
  for (const Context& gpu : {Context::cuda(), Context::hip()}) {
    if (gpu.status().ok()) continue;
    unimplemented += gpu.status().code() == Status::Code::unimplemented;
    std::vector<std::int64_t> counts(2);
    EXPECT_TRUE(is_error(bincount(gpu, counts, std::vector<int>{1}), gpu.status().code(),
                         gpu.status().message()));
    EXPECT_FALSE(gpu.check().ok());
  }
  EXPECT_GE(unimplemented, 1);
}

}  // namespace
}  // namespace strew::test
