// The C header goes through the same suite.
#include <gtest/gtest.h>

#include "strew/atomics/c_atomics.h"
#include "strew/tests/atomics/c_calls.h"
#include "strew/tests/atomics/host_runner.h"

namespace strew::test {
namespace {

template <auto Call, const NumberFormat& Format>
Target c_target() {
  const auto run = [](Bytes& cells, Steps& steps) {
    HostRunner{HostRunner::threads}.run_loop(cells, steps, [](void* memory, Step* step, Step* end) {
      for (; step != end; ++step) {
        const int op = step->op == Op::add ? 0 : (step->op == Op::min ? 1 : 2);
        step->result[0] =
            Call(op, static_cast<int>(step->form),
                 static_cast<char*>(memory) + step->cell * Format.bytes, step->operand[0]);
      }
    });
  };
  const auto has = [](Op op, Form form) {
    return (op == Op::add || op == Op::min || op == Op::max) && form <= Form::op_fetch;
  };
  return {Format.name, Format, 1, run, HostRunner::why_unavailable, has};
}

INSTANTIATE_TEST_SUITE_P(c, Conformance,
                         testing::Values(c_target<c_call_f64, kF64>(), c_target<c_call_f32, kF32>(),
                                         c_target<c_call_f16, kF16>(),
                                         c_target<c_call_bf16, kBf16>(),
                                         c_target<c_call_f8e4m3, kE4m3>(),
                                         c_target<c_call_f8e5m2, kE5m2>(),
                                         c_target<c_call_f8e4m3fnuz, kE4m3Fnuz>(),
                                         c_target<c_call_f8e5m2fnuz, kE5m2Fnuz>()),
                         testing::PrintToStringParamName());

TEST(CHeader, ConvertsFromCpp) {
  EXPECT_EQ(strew_f16_from_f32(1.5F), 0x3E00);
  EXPECT_EQ(strew_bf16_from_f64(1 + 0x1p-8 + 0x1p-40), 0x3F81);  // Through f32 it would be a tie.
  EXPECT_EQ(strew_f8e4m3_to_f32(0x7E), 448);
  EXPECT_EQ(strew_f8e5m2fnuz_to_f32(0x01), 0x1p-17F);
}

}  // namespace
}  // namespace strew::test
