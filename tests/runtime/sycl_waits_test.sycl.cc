// Waits and frees on a SYCL queue that is still busy, and that another thread also waits for.
#include <gtest/gtest.h>

#include <chrono>
#include <cstddef>
#include <future>
#include <memory>
#include <optional>
#include <sycl/sycl.hpp>
#include <thread>
#include <utility>

#include "strew/kernels/sycl/backend.h"
#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

// Nothing shows that a thread has begun to wait. Too short a pause could only hide a fault.
void let_a_wait_begin() { std::this_thread::sleep_for(std::chrono::milliseconds(100)); }

class BusyQueue : public testing::TestWithParam<bool> {
 protected:
  static sycl::queue make_queue() {
    return GetParam() ? sycl::queue(sycl::property::queue::in_order{}) : sycl::queue();
  }

  template <class T>
  [[nodiscard]] std::shared_ptr<T> shared(T value) const {
    T* const element = sycl::malloc_shared<T>(1, queue);
    *element = value;
    return {element, [queue = queue](T* unused) { sycl::free(unused, queue); }};
  }

  // What is queued from now on waits for the promise.
  std::promise<void> hold() {
    std::promise<void> release;
    queue.submit([&](sycl::handler& handler) {
      handler.host_task([released = release.get_future().share()] { released.wait(); });
    });
    return release;
  }

  // Whether wait() returns only once the queue is released, though another thread checked first.
  template <class Wait>
  bool outlasts(std::promise<void> release, Wait wait) {
    auto first = std::async(std::launch::async, [&] { return context.check(); });
    let_a_wait_begin();
    const auto second = std::async(std::launch::async, wait);
    let_a_wait_begin();
    const bool is_waiting = second.wait_for(std::chrono::seconds(0)) == std::future_status::timeout;
    release.set_value();
    EXPECT_TRUE(is_ok(first.get()));
    return is_waiting;
  }

  sycl::queue queue = make_queue();
  Context context = Context::sycl(queue);
  std::shared_ptr<int> index = shared(0);
  std::shared_ptr<float> sum = shared(0.0F);
  std::shared_ptr<float> term = shared(3.0F);
};
INSTANTIATE_TEST_SUITE_P(sycl, BusyQueue, testing::Bool());

TEST_P(BusyQueue, CheckWaits) {
  std::promise<void> release = hold();
  ASSERT_TRUE(is_ok(
      scatter_add(context, view(sum.get(), {1}), view(index.get(), {1}), view(term.get(), {1}))));
  EXPECT_TRUE(outlasts(std::move(release), [&] {
    EXPECT_TRUE(is_ok(context.check()));
    EXPECT_EQ(*sum, 3);
  }));
}

TEST_P(BusyQueue, APlanIsFreedAfterItsOps) {
  std::optional<Plan> plan(std::in_place, context, view(index.get(), {1}), 1);
  std::promise<void> release = hold();
  ASSERT_TRUE(is_ok(scatter_add(context, view(sum.get(), {1}), *plan, view(term.get(), {1}))));
  EXPECT_TRUE(outlasts(std::move(release), [&] { plan.reset(); }));
  EXPECT_EQ(*sum, 3);
}

// A narrow sum is three kernels on scratch memory, which must run in turn.
TEST_P(BusyQueue, EachThreadSeesItsSumAfterACheck) {
  const auto one = shared(f16(1));
  const auto count = [&] {
    const auto total = shared(f16(0));
    for (int round = 1; round <= 200; ++round) {
      ASSERT_TRUE(is_ok(scatter_add(context, view(total.get(), {1}), view(index.get(), {1}),
                                    view(one.get(), {1}))));
      ASSERT_TRUE(is_ok(context.check()));
      ASSERT_EQ(static_cast<float>(*total), round);
    }
  };
  std::thread threads[8];
  for (std::thread& thread : threads) thread = std::thread(count);
  for (std::thread& thread : threads) thread.join();
}

TEST_P(BusyQueue, AQueueMayBeDestroyedRightAfterACheck) {
  constexpr int kQueues = 200;
  for (int made = 0; made < kQueues; ++made) {
    const Context brief = Context::sycl(make_queue());
    ASSERT_TRUE(is_ok(
        scatter_add(brief, view(sum.get(), {1}), view(index.get(), {1}), view(term.get(), {1}))));
    ASSERT_TRUE(is_ok(brief.check()));
  }
  EXPECT_EQ(*sum, 3 * kQueues);
}

TEST_P(BusyQueue, ScratchIsFreedAfterItsKernelsByACheckOrTheNextOp) {
  const detail::Connection connection = detail::on_sycl::connect(&queue);
  Allocator& allocator = *connection.allocator;
  const auto is_live = [&](const void* block) {
    return sycl::get_pointer_type(block, queue.get_context()) != sycl::usm::alloc::unknown;
  };
  // Sizes far apart, so that no block takes the address of another.
  constexpr std::size_t kLarge = std::size_t{64} << 20;
  void* const large = allocator.allocate(kLarge);
  std::promise<void> release = hold();
  allocator.deallocate(large, kLarge);
  allocator.deallocate(allocator.allocate(1), 1);
  EXPECT_TRUE(is_live(large));

  release.set_value();
  queue.wait();
  void* const small = allocator.allocate(1);
  EXPECT_FALSE(is_live(large));

  allocator.deallocate(small, 1);
  EXPECT_TRUE(is_ok(context.check()));
  EXPECT_FALSE(is_live(small));
}

}  // namespace
}  // namespace strew::test
