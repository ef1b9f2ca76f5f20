// The back ends that the tests run on: each Highway target that this CPU has, the GPU, and
// in a build with SYCL its default device.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <ostream>
#include <string>
#include <tuple>
#include <vector>

#include "strew/bench/support/device.h"
#include "strew/ops/ops.h"

namespace strew {

// For GoogleTest, which finds these by the namespace of the type.
inline std::ostream& operator<<(std::ostream& stream, DType dtype) {
  return stream << name_of(dtype);
}
inline std::ostream& operator<<(std::ostream& stream, Strategy strategy) {
  return stream << name_of(strategy);
}

namespace test {

struct Backend {
  std::string name;
  support::Device::Kind kind;
  std::int64_t highway_target = 0;

  [[nodiscard]] bool has(Strategy strategy) const {
    return kind != support::Device::Kind::sycl || strategy <= Strategy::direct;
  }
};

inline std::ostream& operator<<(std::ostream& stream, const Backend& backend) {
  return stream << backend.name;
}

// Splits even small inputs.
class EagerPool final : public ThreadPool {
 public:
  using ThreadPool::ThreadPool;
  [[nodiscard]] std::size_t grain_bytes() const override { return 512; }
};

// Those that this CPU has, best first. Using zero gives the choice back to Highway.
std::vector<std::int64_t> highway_targets();
void use_highway_target(std::int64_t target);

Backend gpu_backend();
std::vector<Backend> all_backends();

// The same with only the best Highway target, for what does not depend on the leaf loops.
std::vector<Backend> devices();

// Of all of them, those that can group.
std::vector<Backend> with_fused_ops();

class BackendTest : public testing::Test {
 protected:
  // Skips the test if this is the GPU and there is none, unless STREW_REQUIRE_GPU is set.
  void open(const Backend& backend);
  void TearDown() override;

  [[nodiscard]] const support::Device& device() const { return *device_; }
  [[nodiscard]] const Context& context() const { return device_->context(); }

  template <class T>
  [[nodiscard]] support::Array<T> on(const std::vector<T>& values) const {
    return {device(), values};
  }

  // The op's own status on the CPU, and what check() then says on the GPU.
  [[nodiscard]] Status settle(const Status& status) const {
    return status.ok() ? context().check() : status;
  }

 private:
  std::unique_ptr<support::Device> device_;
};

// A suite over back ends and further parameters, each of a different type.
template <class... Others>
class OnBackends : public BackendTest,
                   public testing::WithParamInterface<std::tuple<Backend, Others...>> {
 protected:
  void SetUp() override { open(parameter<Backend>()); }

  template <class T>
  [[nodiscard]] T parameter() const {
    return std::get<T>(this->GetParam());
  }
};

inline std::vector<Strategy> every_strategy() {
  return {Strategy::automatic, Strategy::direct,  Strategy::privatized,
          Strategy::segmented, Strategy::grouped, Strategy::partitioned};
}

// Every combination of the lists in which the back end has the strategy.
template <class... Others>
auto with_strategies(
    const std::vector<Backend>& backends, const std::vector<Strategy>& strategies,
    const std::vector<std::tuple<Others...>>& others = std::vector<std::tuple<>>(1)) {
  std::vector<std::tuple<Backend, Others..., Strategy>> all;
  for (const Backend& backend : backends) {
    for (const auto& other : others) {
      for (const Strategy strategy : strategies) {
        if (!backend.has(strategy)) continue;
        all.push_back(std::tuple_cat(std::tuple(backend), other, std::tuple(strategy)));
      }
    }
  }
  return testing::ValuesIn(all);
}

// Names a test by its parameters, as in AVX2_bf16_grouped.
struct JoinedName {
  template <class Tuple>
  std::string operator()(const testing::TestParamInfo<Tuple>& info) const {
    std::string name;
    std::apply([&](const auto&... part) { ((name += '_' + testing::PrintToString(part)), ...); },
               info.param);
    return name.substr(1);
  }
};

testing::AssertionResult is_ok(const Status& status);
testing::AssertionResult is_error(const Status& status, Status::Code code, const std::string& part);

}  // namespace test
}  // namespace strew
