#include "strew/tests/support/backends.h"

#include <algorithm>
#include <cstdlib>

#include "strew/kernels/cpu/simd/targets.h"

// After the choice of targets.
#include "hwy/targets.h"

namespace strew::test {

// A build for one target does not link Highway's library.
std::vector<std::int64_t> highway_targets() {
#ifdef HWY_COMPILE_ONLY_STATIC
  return {HWY_STATIC_TARGET};
#else
  return hwy::SupportedAndGeneratedTargets();
#endif
}

void use_highway_target([[maybe_unused]] std::int64_t target) {
#ifndef HWY_COMPILE_ONLY_STATIC
  hwy::SetSupportedTargetsForTest(target);
#endif
}

using Kind = support::Device::Kind;

Backend gpu_backend() { return {"gpu", Kind::gpu}; }

std::vector<Backend> devices() {
  std::vector<Backend> backends = {{"cpu", Kind::cpu, highway_targets().front()}, gpu_backend()};
  if (support::has_sycl()) backends.push_back({"sycl", Kind::sycl});
  return backends;
}

std::vector<Backend> all_backends() {
  std::vector<Backend> backends = devices();
  backends.erase(backends.begin());
  for (const std::int64_t target : highway_targets()) {
    backends.push_back({hwy::TargetName(target), Kind::cpu, target});
  }
  return backends;
}

std::vector<Backend> with_fused_ops() {
  std::vector<Backend> backends = all_backends();
  const auto lacks = [](const Backend& backend) { return !backend.has(Strategy::grouped); };
  backends.erase(std::remove_if(backends.begin(), backends.end(), lacks), backends.end());
  return backends;
}

void BackendTest::open(const Backend& backend) {
  if (backend.kind == Kind::cpu) {
    static EagerPool pool(5);  // That divides nothing evenly.
    use_highway_target(backend.highway_target);
    device_ = support::open_cpu(&pool);
  } else if (backend.kind == Kind::sycl) {
    // Out of order, which is the default and the harder case.
    device_ = support::open_sycl(/*in_order=*/false);
    ASSERT_TRUE(device_) << "SYCL has no device";
  } else {
    device_ = support::open_gpu();
    if (device_) return;
    const std::string why = "no GPU: " + support::gpu_status().message();
    ASSERT_EQ(std::getenv("STREW_REQUIRE_GPU"), nullptr) << why;
    GTEST_SKIP() << why;
  }
}

void BackendTest::TearDown() {
  use_highway_target(0);
  if (device_) {
    EXPECT_TRUE(is_ok(context().check())) << "an error was left pending";
  }
}

testing::AssertionResult is_ok(const Status& status) {
  return testing::AssertionResult(status.ok()) << status.message();
}

testing::AssertionResult is_error(const Status& status, Status::Code code,
                                  const std::string& part) {
  return testing::AssertionResult(status.code() == code &&
                                  status.message().find(part) != std::string::npos)
         << "code " << static_cast<int>(status.code()) << ": " << status.message();
}

}  // namespace strew::test
