// One call of each op, for tests of what surrounds them: memory, threads and limits.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "strew/bench/support/device.h"
#include "strew/tests/support/tensor.h"

namespace strew::test {

// Its result has the same bits on every run, and its inputs are shared by all its calls.
struct OpCall {
  std::string name;
  Tensor out;  // As it is before the call.
  std::function<Status(const Context& context, const View& out)> call;
};

// Those that the device has, under each strategy that applies. A Plan is among the inputs.
std::vector<OpCall> every_op(const support::Device& device, std::int64_t updates);

}  // namespace strew::test
