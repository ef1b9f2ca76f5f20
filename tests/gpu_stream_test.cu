// GPU ops only enqueue work, on the stream that they are given.
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "strew/bench/support/gpu.h"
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

}  // namespace
}  // namespace strew::test
