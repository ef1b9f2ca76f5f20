// How faults reach the host. No kernel runs, so the tests fill the mailbox that one was given.
#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>

#include "strew/bench/support/gpu.h"
#include "strew/kernels/common/fault_record.h"
#include "strew/ops/runtime/gpu_faults.h"
#include "strew/tests/gpu_host/fake_runtime.h"
#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

using detail::FaultRecord;
using Stream = STREW_GPU(Stream_t);

// With no columns, a scatter's first kernel checks its index.
FaultRecord record_of_a_launch(fake::Runtime& runtime, Stream stream = nullptr) {
  FaultRecord record{};
  runtime.on_launch = [&](void** arguments) {
    if (record.mailbox == nullptr)
      record = static_cast<const detail::CheckedIndex*>(arguments[1])->faults;
  };
  float* const nothing = nullptr;
  auto* const index = static_cast<std::int64_t*>(runtime.address_for(16));
  EXPECT_TRUE(is_ok(scatter_add(support::gpu_context_on(stream), view(nothing, {5, 0}),
                                view(index, {2}), view(nothing, {2, 0}))));
  runtime.on_launch = nullptr;
  return record;
}

void post_bad_index(const FaultRecord& record) {
  record.mailbox->fault = {detail::Fault::bad_index, "gather", 1, 7, 5};
  record.mailbox->full = 1;
}

testing::AssertionResult is_the_bad_index(const Status& status) {
  return is_error(status, Status::Code::out_of_range, "gather: index[1] is 7");
}

fake::Runtime& plug_in() { return fake::plug_in(fake::cards().front()); }

TEST(FakeGpuFaults, OfAnyDeviceStayUntilTheyAreTaken) {
  const FaultRecord first = record_of_a_launch(plug_in());
  const FaultRecord second = record_of_a_launch(plug_in());
  fake::Runtime& runtime = plug_in();
  EXPECT_TRUE(is_ok(detail::peek_at_gpu_faults().status));
  EXPECT_TRUE(is_ok(detail::take_gpu_faults().status));
  post_bad_index(first);
  EXPECT_TRUE(is_the_bad_index(detail::peek_at_gpu_faults().status));
  EXPECT_EQ(runtime.calls, 0);

  post_bad_index(second);
  runtime.is_capturing = true;
  EXPECT_TRUE(is_the_bad_index(detail::take_gpu_faults().status));
  EXPECT_EQ(runtime.calls, 2);  // Each claim is released.
  EXPECT_EQ(runtime.broken_captures, 0);
  EXPECT_TRUE(is_ok(detail::peek_at_gpu_faults().status));
}

TEST(FakeGpuFaults, AreWaitedForAndNamedEvenIfTheDeviceHasStopped) {
  fake::Runtime& runtime = plug_in();
  const FaultRecord record = record_of_a_launch(runtime);
  EXPECT_TRUE(is_ok(detail::wait_for_gpus()));
  EXPECT_EQ(runtime.unfinished_launches, 0);
  post_bad_index(record);
  runtime.failing_call = runtime.calls;
  EXPECT_TRUE(is_the_bad_index(detail::take_gpu_faults().status));
  EXPECT_TRUE(runtime.has_failed());
}

TEST(FakeGpuFaults, AreNotInheritedByAFork) {
  post_bad_index(record_of_a_launch(plug_in()));
  EXPECT_EXIT(std::_Exit(detail::peek_at_gpu_faults().status.ok() ? 0 : 1),
              testing::ExitedWithCode(0), "");
  EXPECT_TRUE(is_the_bad_index(detail::take_gpu_faults().status));
}

// The request cannot be undone, so this is the one test that makes it.
TEST(FakeGpuFaults, TrapOnlyInGraphsAndOnlyOnRequest) {
  fake::Runtime& runtime = plug_in();
  auto* const captured = static_cast<Stream>(runtime.address_for(1));
  auto* const other = static_cast<Stream>(runtime.address_for(1));
  runtime.captured_stream = captured;
  const FaultRecord unasked = record_of_a_launch(runtime, captured);
  EXPECT_EQ(runtime.capture_queries, 0);
  EXPECT_EQ(runtime.launches, 1);

  detail::set_traps_in_graphs(false);
  const FaultRecord in_graph = record_of_a_launch(runtime, captured);
  EXPECT_EQ(runtime.launches, 3);  // The assertion follows.
  EXPECT_EQ(in_graph.mailbox->traps, 0U);
  post_bad_index(in_graph);
  EXPECT_TRUE(is_the_bad_index(support::gpu_context_on(other).check()));

  detail::set_traps_in_graphs(true);
  EXPECT_EQ(in_graph.mailbox->traps, 1U);
  EXPECT_EQ(unasked.mailbox->traps, 0U);
  EXPECT_EQ(record_of_a_launch(runtime, other).mailbox->traps, 0U);
  EXPECT_EQ(record_of_a_launch(runtime).mailbox->traps, 0U);
  EXPECT_EQ(runtime.capture_queries, 3);  // None for the null stream.
  EXPECT_EQ(runtime.launches, 5);
  post_bad_index(unasked);
  EXPECT_FALSE(detail::peek_at_gpu_faults().has_trapped);
  post_bad_index(in_graph);
  EXPECT_TRUE(detail::take_gpu_faults().has_trapped);
  EXPECT_TRUE(is_ok(detail::peek_at_gpu_faults().status));

  plug_in().captured_stream = captured;
  EXPECT_EQ(record_of_a_launch(runtime, captured).mailbox->traps, 1U);
}

}  // namespace
}  // namespace strew::test
