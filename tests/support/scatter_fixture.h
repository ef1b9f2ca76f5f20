// Runs scatters on a back end and compares them with the reference.
#pragma once

#include <gtest/gtest.h>
#include <string>

#include <cstdint>

#include "strew/bench/support/index_laws.h"
#include "strew/tests/support/backends.h"
#include "strew/tests/support/tensor.h"

namespace strew::test {

// One update at a time, then one rounding. Updates that go nowhere are skipped.
Tensor reference_scatter(Reduction reduction, const Tensor& out, const Tensor& index,
                         const Tensor& src, int dim, Bounds bounds);

// Every byte must match, guards included, except that any NaN stands for any other.
testing::AssertionResult same_result(const Tensor& got, const Tensor& expected,
                                     const Tensor& before);

// Whether a call failed with the back end's refusal, and left its output as it was.
testing::AssertionResult is_refused(const Status& status, const std::string& refusal,
                                    const Tensor& got, const Tensor& before);

Status scatter(Reduction reduction, const Context& context, const View& out, const ConstView& index,
               const ConstView& src, const ScatterOptions& options);

class ScatterFixture : public OnBackends<DType, Strategy> {
 protected:
  struct Outcome {
    Status status;
    Tensor out;
    std::string refusal;  // Empty unless the back end says that the strategy does not apply.
  };

  [[nodiscard]] DType dtype() const { return parameter<DType>(); }
  [[nodiscard]] const NumberFormat& format() const { return format_of(dtype()); }
  [[nodiscard]] Strategy strategy() const { return parameter<Strategy>(); }

  // With the suite's strategy.
  [[nodiscard]] Outcome run(Reduction reduction, const Tensor& out, const Tensor& index,
                            const Tensor& src, ScatterOptions options = {}) const;

  // For every reduction. Where the strategy does not apply, the call must be refused cleanly.
  [[nodiscard]] testing::AssertionResult matches_reference(
      const Tensor& out, const Tensor& index, const Tensor& src,
      const ScatterOptions& options = {}) const;

  // Sorted if the suite's strategy needs that.
  [[nodiscard]] Sizes usable(Sizes index) const;
  Tensor random_index(support::Law law, std::int64_t updates, std::int64_t slots,
                      DType index_dtype = DType::i64);

  // Fills it with values whose sums are exact in f32 in any order, and that differ in low bits.
  Tensor randomised(Tensor tensor);

  Random& random() { return random_; }

 private:
  Random random_{2026};
};

inline auto scatter_parameters(const std::vector<Backend>& backends,
                               const std::vector<DType>& dtypes) {
  return with_strategies<DType>(backends, every_strategy(), {dtypes.begin(), dtypes.end()});
}

inline std::vector<DType> float_dtypes() {
  return {DType::f64, DType::f32, DType::f16, DType::bf16, DType::f8e4m3, DType::f8e5m2};
}

inline std::vector<DType> value_dtypes() {
  std::vector<DType> dtypes = float_dtypes();
  dtypes.insert(dtypes.end(), {DType::i32, DType::i64});
  return dtypes;
}

}  // namespace strew::test
