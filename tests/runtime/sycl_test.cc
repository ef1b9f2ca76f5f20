// What is particular to SYCL. The other suites run on it too, in a build that has it.
#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

using support::Array;

class Queues : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (!support::has_sycl()) GTEST_SKIP() << "this build has no SYCL";
    device = support::open_sycl(/*in_order=*/GetParam());
    ASSERT_TRUE(device);
  }

  std::unique_ptr<support::Device> device;
};
INSTANTIATE_TEST_SUITE_P(sycl, Queues, testing::Bool());

// Each op reads what the one before it wrote, and frees scratch memory that is still in use.
TEST_P(Queues, OpsFollowEachOtherWithoutAWait) {
  constexpr int kSize = 100000;
  std::vector<int> reversed(kSize);
  for (int i = 0; i < kSize; ++i) reversed[i] = kSize - 1 - i;
  const Array<int> index(*device, reversed);
  const Array<f16> a(*device, std::vector<f16>(kSize, f16(1)));
  const Array<f16> b(*device, std::vector<f16>(kSize, f16(1)));
  for (int round = 0; round < 7; ++round) {
    ASSERT_TRUE(is_ok(scatter_add(device->context(), a, index, b)));
    ASSERT_TRUE(is_ok(scatter_add(device->context(), b, index, a)));
  }
  ASSERT_TRUE(is_ok(device->context().check()));
  for (const f16 fibonacci : b.to_host()) ASSERT_EQ(static_cast<float>(fibonacci), 987);
}

TEST_P(Queues, OtherStrategiesAreUnimplemented) {
  const Array<float> out(*device, std::vector<float>{5});
  const Array<int> index(*device, std::vector<int>{0});
  const Array<float> src(*device, std::vector<float>{1});
  const auto add_with = [&](Strategy strategy) {
    return scatter_add(device->context(), out, index, src, {0, Bounds::error, false, strategy});
  };
  for (const Strategy strategy : {Strategy::privatized, Strategy::segmented, Strategy::grouped}) {
    EXPECT_TRUE(
        is_error(add_with(strategy), Status::Code::unimplemented, "not implemented on SYCL"));
  }
  EXPECT_TRUE(is_ok(add_with(Strategy::direct)));
  EXPECT_EQ(out.to_host()[0], 6);
}

}  // namespace
}  // namespace strew::test
