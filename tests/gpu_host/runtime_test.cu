// How the GPU back end meets a runtime that lacks something, fails, or is capturing elsewhere.
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "strew/bench/support/gpu.h"
#include "strew/ops/c_api.h"
#include "strew/tests/gpu_host/fake_runtime.h"
#include "strew/tests/support/backends.h"
#include "strew/tests/support/every_op.h"

namespace strew::test {
namespace {

fake::Card any_card() { return fake::cards().front(); }
Status connect() { return support::gpu_context_on(nullptr).status(); }

// Calls check(op) for each, where op() gives a Status.
template <class Check>
void for_every_op(Check check) {
  const std::unique_ptr<support::Device> device = support::open_gpu();
  ASSERT_NE(device, nullptr) << connect().message();
  for (const OpCall& op : every_op(*device, 20'000)) {
    SCOPED_TRACE(op.name);
    const DeviceTensor out(*device, op.out);
    check([&] { return op.call(device->context(), out.view()); });
  }
}

TEST(FakeGpu, WithNoCodeIsNamedBesideTheCure) {
  fake::Card card = any_card();
  card.has_code = false;
  const fake::Runtime& runtime = fake::plug_in(card);
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Status status = connect();
    for (const std::string& part : {std::string("no code that runs on GPU"), card.name})
      EXPECT_TRUE(is_error(status, Status::Code::unimplemented, part));
    const std::string& message = status.message();
    EXPECT_EQ(message.substr(message.find_last_of("= ") + 1), card.architecture);
  }
  EXPECT_EQ(runtime.held, 0);
}

TEST(FakeGpu, IsSetUpAfterAnyFailureWithNothingLost) {
  const fake::Runtime& runtime = fake::plug_in(any_card());
  ASSERT_TRUE(is_ok(connect()));
  const fake::Runtime clean = runtime;
  ASSERT_GT(clean.calls, 0);
  for (std::int64_t call = 0; call < clean.calls; ++call) {
    SCOPED_TRACE(call);
    fake::plug_in(any_card()).failing_call = call;
    EXPECT_EQ(connect().code(), Status::Code::device_error);
    EXPECT_TRUE(is_ok(connect()));
    EXPECT_EQ(runtime.held, clean.held);
  }
}

TEST(FakeGpu, ThatFailsAtAnyCallEndsTheOpWithNothingLost) {
  fake::Runtime& runtime = fake::plug_in(any_card());
  for_every_op([&](const auto& op) {
    EXPECT_TRUE(is_ok(op()));  // A card with no pool keeps the scratch memory of this first call.
    const std::int64_t held = runtime.held;
    for (std::int64_t call = 0;; ++call) {
      runtime.failing_call = runtime.calls + call;
      const Status status = op();
      EXPECT_EQ(runtime.held, held) << call;
      EXPECT_EQ(status.ok(), !runtime.has_failed()) << call << ": " << status.message();
      if (!runtime.has_failed()) break;
    }
    runtime.failing_call = -1;
    EXPECT_EQ(std::exchange(runtime.launches_after_failure, 0), 0);
  });
}

TEST(FakeGpu, WithNoPoolsRepeatsAnOpWithoutAllocatingOrWaiting) {
  fake::Card card = any_card();
  card.has_pools = false;
  fake::Runtime& runtime = fake::plug_in(card);
  for_every_op([&](const auto& op) {
    EXPECT_TRUE(is_ok(op()));
    const fake::Runtime before = runtime;
    EXPECT_TRUE(is_ok(op()));
    EXPECT_GT(runtime.launches, before.launches);
    EXPECT_EQ(runtime.blocks, before.blocks);
    EXPECT_EQ(runtime.synchronizations, before.synchronizations);
  });
  EXPECT_FALSE(runtime.waits.empty()) << "No op used the cache.";
}

TEST(FakeGpu, HasAPoolUnlessItIsAmds) {
  const fake::Runtime& runtime = fake::plug_in(any_card());
  ASSERT_TRUE(is_ok(connect()));
  EXPECT_EQ(runtime.pools, fake::kIsHip ? 0 : 1);
}

TEST(FakeGpu, KeepsCapturingForAnotherThread) {
  for (const bool has_pools : {true, false}) {
    fake::Card card = any_card();
    card.has_pools = has_pools;
    fake::Runtime& runtime = fake::plug_in(card);
    runtime.is_capturing = true;
    const Context context = support::gpu_context_on(nullptr);
    {
      auto* const index = static_cast<std::int64_t*>(runtime.address_for(800));
      EXPECT_TRUE(is_ok(Plan(context, view(index, {100}), 10).status()));
    }
    EXPECT_TRUE(is_ok(context.check()));
    runtime.is_capturing = false;
    for_every_op([&](const auto& op) {
      runtime.is_capturing = true;
      EXPECT_TRUE(is_ok(op()));
      runtime.is_capturing = false;
    });
    EXPECT_EQ(runtime.broken_captures, 0);
  }
}

// An NVIDIA GPU's atomics reach such memory. An AMD GPU's may not.
TEST(FakeGpu, TakesPinnedMemoryOnlyWhereAtomicsReachIt) {
  fake::Runtime& runtime = fake::plug_in(any_card());
  strew_context_options options{};
  options.size = sizeof options;
  options.device_type = fake::kIsHip ? kDLROCM : kDLCUDA;
  strew_context* context = nullptr;
  ASSERT_EQ(strew_context_create(&options, &context), STREW_OK);
  std::int64_t size = 4;
  const auto pinned = [&] {
    const DLDevice host{fake::kIsHip ? kDLROCMHost : kDLCUDAHost, 0};
    return DLTensor{runtime.address_for(32), host, 1, {kDLInt, 64, 1}, &size, nullptr, 0};
  };
  const DLTensor tensors[] = {pinned(), pinned(), pinned()};
  const strew_index index{STREW_INDEX_TENSOR, &tensors[1], 0, 0};
  EXPECT_EQ(strew_scatter(context, &tensors[0], index, &tensors[2], nullptr),
            fake::kIsHip ? STREW_INVALID_ARGUMENT : STREW_OK)
      << strew_last_error();
  strew_context_destroy(context);
}

}  // namespace
}  // namespace strew::test
