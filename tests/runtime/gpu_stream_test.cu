// GPU ops only enqueue work, on the stream that they are given.
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <thread>
#include <vector>

#include "strew/bench/support/gpu.h"
#include "strew/tests/support/every_op.h"
#include "strew/tests/support/scatter_fixture.h"

namespace strew::test {
namespace {

using GpuStream = ScatterFixture;
INSTANTIATE_TEST_SUITE_P(All, GpuStream,
                         scatter_parameters({gpu_backend()}, {DType::f32, DType::bf16}),
                         JoinedName());

TEST_P(GpuStream, ReplaysInAGraphWithANewIndex) {
  constexpr std::int64_t kUpdates = 20000;
  const Tensor out = randomised({dtype(), {50, 16}});
  const Tensor src = randomised({dtype(), {kUpdates, 16}});
  const DeviceTensor device_out(device(), out);
  const DeviceTensor device_src(device(), src);
  const support::Array<std::int64_t> device_index(device(), kUpdates);

  support::Graph graph;
  const Context captured = support::gpu_context_on(graph.stream());
  const Status status = graph.capture([&] {
    return scatter_add(captured, device_out.view(), device_index, device_src.view(),
                       {0, Bounds::error, false, strategy()});
  });
  ASSERT_TRUE(is_ok(status));

  Tensor expected = out;
  for (const support::Law law : {support::Law::zipf, support::Law::uniform}) {
    const Sizes index = usable(support::make_index(law, kUpdates, 50, 1));
    device_index.assign(index);
    graph.replay();
    ASSERT_TRUE(is_ok(captured.check()));
    expected =
        reference_scatter(Reduction::sum, expected, Tensor::index(index), src, 0, Bounds::error);
    EXPECT_TRUE(same_result(device_out.to_host(), expected, out));
  }
}

// Some systems let a GPU use any host memory. On the rest, using it would end the GPU context.
TEST_P(GpuStream, HostMemoryWorksOrIsRefused) {
  std::vector<float> out = {0, 0};
  const std::vector<int> index = {1, 1};
  const std::vector<float> src = {1, 2};
  const Status status = settle(scatter_add(context(), out, index, src));
  if (status.ok()) {
    EXPECT_EQ(out, (std::vector<float>{0, 3}));
  } else {
    EXPECT_TRUE(is_error(status, Status::Code::invalid_argument, "out (f32[2]) is in host memory"));
  }
}

TEST_P(GpuStream, IgnoresAnErrorThatTheCallerHasHandled) {
  void* block = nullptr;
  ASSERT_EQ(STREW_GPU(Malloc)(&block, std::size_t{1} << 50), STREW_GPU(ErrorMemoryAllocation));
  EXPECT_TRUE(matches_reference(randomised({dtype(), {5, 16}}), Tensor::index({0, 1, 1}),
                                randomised({dtype(), {3, 16}})));
  static_cast<void>(STREW_GPU(GetLastError)());
}

// A stream that waits for no other, with an output of its own for each op.
class Lane {
 public:
  Lane(const support::Device& device, const std::vector<OpCall>& ops) : ops_(ops) {
    support::require(STREW_GPU(StreamCreateWithFlags)(&stream_, STREW_GPU(StreamNonBlocking)));
    for (const OpCall& op : ops) outs_.emplace_back(device, op.out);
    support::require(STREW_GPU(DeviceSynchronize)());
  }
  ~Lane() { static_cast<void>(STREW_GPU(StreamDestroy)(stream_)); }
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;

  void run(std::size_t first_op) const {
    const Context context = support::gpu_context_on(stream_);
    for (std::size_t step = 0; step < ops_.size(); ++step) {
      const std::size_t i = (first_op + step) % ops_.size();
      EXPECT_TRUE(is_ok(ops_[i].call(context, outs_[i].view()))) << ops_[i].name;
    }
    EXPECT_TRUE(is_ok(context.check()));
  }

  void expect_the_results_of(const Lane& other) const {
    for (std::size_t i = 0; i < ops_.size(); ++i) {
      EXPECT_TRUE(outs_[i].to_host().storage() == other.outs_[i].to_host().storage())
          << ops_[i].name;
    }
  }

 private:
  const std::vector<OpCall>& ops_;
  std::vector<DeviceTensor> outs_;
  STREW_GPU(Stream_t) stream_ = nullptr;
};

using GpuStreams = OnBackends<>;
INSTANTIATE_TEST_SUITE_P(All, GpuStreams, testing::Combine(testing::Values(gpu_backend())),
                         JoinedName());

TEST_P(GpuStreams, ShareAPlanAndThePool) {
  constexpr std::size_t kLanes = 8;
  const std::vector<OpCall> ops = every_op(device(), 100'000);
  const Lane alone(device(), ops);
  alone.run(0);
  std::deque<Lane> lanes;
  for (std::size_t i = 0; i < kLanes; ++i) lanes.emplace_back(device(), ops);
  std::vector<std::thread> threads(kLanes);
  for (std::size_t i = 0; i < kLanes; ++i)
    threads[i] = std::thread([&, i] { lanes[i].run(i / 2); });
  for (std::thread& thread : threads) thread.join();
  for (const Lane& lane : lanes) lane.expect_the_results_of(alone);
}

TEST_P(GpuStreams, RunWhileAnotherThreadCaptures) {
  const std::vector<OpCall> ops = every_op(device(), 3000);
  const Lane alone(device(), ops);
  alone.run(0);
  const Lane beside(device(), ops);
  const support::Array<float> sum = on<float>({1});
  const support::Array<int> index = on<int>({0});
  const support::Array<float> term = on<float>({2});
  support::Graph graph;
  const Context captured = support::gpu_context_on(graph.stream());
  ASSERT_TRUE(is_ok(graph.capture([&] {
    std::thread([&] { beside.run(0); }).join();
    return scatter_add(captured, sum, index, term);
  })));
  graph.replay();
  ASSERT_TRUE(is_ok(captured.check()));
  EXPECT_EQ(sum.to_host(), std::vector<float>{3});
  beside.expect_the_results_of(alone);
}

}  // namespace
}  // namespace strew::test
