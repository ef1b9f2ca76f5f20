// A back end that only selects strategies, and does none of the work.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include "strew/kernels/common/backend.h"

namespace strew::test {

class StandIn final : public detail::Backend {
  using Arena = detail::Arena;
  using Fault = detail::Fault;
  using Problem = detail::Problem;

 public:
  using Select = std::function<detail::Selection(const Problem&, Strategy)>;

  // It takes the plans of `real`.
  StandIn(const detail::Backend& real, Select select) : real_(real), select_(std::move(select)) {}

  [[nodiscard]] detail::Selection select(const Problem& problem,
                                         Strategy requested) const override {
    return select_(problem, requested);
  }

  [[nodiscard]] Kind kind() const override { return real_.kind(); }
  [[nodiscard]] int device_number() const override { return real_.device_number(); }

  Fault run(const Problem& /*problem*/, Strategy /*strategy*/, Arena& /*arena*/) const override {
    return {};
  }
  Fault group(const Problem& /*problem*/, void* /*groups*/, Arena& /*arena*/) const override {
    return {};
  }
  Fault unique(const detail::UniqueProblem& /*problem*/, Arena& /*arena*/) const override {
    return {};
  }
  [[nodiscard]] Fault run(const detail::ElementwiseKernel& /*kernel*/) const override { return {}; }
  [[nodiscard]] Fault validate(const Problem& /*problem*/) const override { return {}; }
  [[nodiscard]] Fault copy(const detail::StridedCopy& /*copy*/) const override { return {}; }
  [[nodiscard]] std::shared_ptr<void> allocate_shared(std::size_t /*bytes*/) const override {
    return nullptr;
  }

 private:
  const detail::Backend& real_;
  Select select_;
};

}  // namespace strew::test
