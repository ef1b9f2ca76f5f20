#include "strew/tests/support/backends.h"

#include <cstddef>
#include <cstdlib>

#include "strew/kernels/cpu/simd_targets.h"

// After the choice of targets.
#include <hwy/targets.h>

namespace strew::test {
namespace {

// Splits even small inputs, among a number of threads that divides nothing evenly.
class EagerPool final : public ThreadPool {
 public:
  EagerPool() : ThreadPool(5) {}
  [[nodiscard]] std::size_t grain_bytes() const override { return 512; }
};

}  // namespace

std::vector<Backend> all_backends() {
  std::vector<Backend> backends;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    backends.push_back({hwy::TargetName(target), target});
  }
  backends.push_back({"gpu", 0});
  return backends;
}

std::vector<Backend> devices() {
  return {{"cpu", all_backends().front().highway_target}, {"gpu", 0}};
}

void BackendTest::open(const Backend& backend) {
  if (backend.highway_target != 0) {
    static EagerPool pool;
    hwy::SetSupportedTargetsForTest(backend.highway_target);
    device_ = support::open_cpu(&pool);
    return;
  }
  device_ = support::open_gpu();
  if (device_) return;
  const std::string why = "no GPU: " + Context::cuda().status().message();
  ASSERT_EQ(std::getenv("STREW_REQUIRE_GPU"), nullptr) << why;
  GTEST_SKIP() << why;
}

void BackendTest::TearDown() {
  hwy::SetSupportedTargetsForTest(0);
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
