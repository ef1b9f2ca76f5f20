// Ops that run beside each other give what each gives alone.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <future>
#include <thread>
#include <unsupported/Eigen/CXX11/ThreadPool>
#include <vector>

#include "strew/tests/support/backends.h"
#include "strew/tests/support/every_op.h"

namespace strew::test {
namespace {

using Bytes = std::vector<std::uint8_t>;

class Concurrency : public OnBackends<> {
 protected:
  void prepare(std::int64_t updates) {
    ops_ = every_op(device(), updates);
    for (const OpCall& op : ops_) alone_.push_back(result_of(op, context()));
  }

  // Each caller starts at another op, so that different ones meet.
  void expect_the_same(const Context& context, std::size_t caller) const {
    for (std::size_t step = 0; step < ops_.size(); ++step) {
      const std::size_t i = (step + caller / 2) % ops_.size();
      EXPECT_TRUE(result_of(ops_[i], context) == alone_[i]) << ops_[i].name;
    }
  }

  void expect_the_same_on_threads(const Context& context, std::size_t count) const {
    std::vector<std::thread> threads(count);
    for (std::size_t i = 0; i < count; ++i)
      threads[i] = std::thread([&, i] { expect_the_same(context, i); });
    for (std::thread& thread : threads) thread.join();
  }

 private:
  [[nodiscard]] Bytes result_of(const OpCall& op, const Context& context) const {
    const DeviceTensor out(device(), op.out);
    EXPECT_TRUE(is_ok(settle(op.call(context, out.view())))) << op.name;
    return out.to_host().storage();
  }

  std::vector<OpCall> ops_;
  std::vector<Bytes> alone_;
};
INSTANTIATE_TEST_SUITE_P(All, Concurrency, testing::Combine(testing::ValuesIn(devices())),
                         JoinedName());

TEST_P(Concurrency, ThreadsShareAContextAndAPlan) {
  prepare(3000);
  expect_the_same_on_threads(context(), 8);
}

using CpuConcurrency = Concurrency;
INSTANTIATE_TEST_SUITE_P(All, CpuConcurrency, testing::Combine(testing::Values(devices()[0])),
                         JoinedName());

// Large enough that the default pool shares out the work.
TEST_P(CpuConcurrency, ThreadsShareTheDefaultPool) {
  prepare(160'000);
  expect_the_same_on_threads(Context::cpu(), 3);
}

TEST_P(CpuConcurrency, TasksOfAPoolCallOpsOnThatPool) {
  prepare(3000);
  EagerPool pool(3);
  pool.run(6, [&](int task) { expect_the_same(Context::cpu(&pool), task); });
}

TEST_P(CpuConcurrency, EveryThreadOfABorrowedPoolCallsOpsOnIt) {
  prepare(3000);
  std::promise<void> done[2];
  Eigen::ThreadPool borrowed(2);
  EagerPool pool(borrowed);
  for (int i = 0; i < 2; ++i) {
    borrowed.Schedule([&, i] {
      expect_the_same(Context::cpu(&pool), i);
      done[i].set_value();
    });
  }
  for (std::promise<void>& one : done) one.get_future().wait();
}

TEST(ThreadPoolTest, RunsEachTaskOnce) {
  for (const int threads : {1, 4}) {
    ThreadPool pool(threads);
    std::vector<std::atomic<int>> runs(100);
    pool.run(100, [&](int task) { ++runs[task]; });
    for (const std::atomic<int>& count : runs) EXPECT_EQ(count, 1);
  }
}

}  // namespace
}  // namespace strew::test
