// The suites run over targets: one body, on one way of running many threads.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include "strew/tests/atomics/step.h"
#include "strew/tests/support/number_format.h"

namespace strew::test {

using Bytes = std::vector<std::uint8_t>;
using Steps = std::vector<Step>;

// The most that a runner must find room for in shared or local memory.
inline constexpr std::size_t kMaxCellBytes = 32 << 10;

struct Target {
  std::string name;
  NumberFormat format;
  int lanes;

  // Performs the steps at once, on cells that it moves to aligned memory and back. On the host,
  // each thread takes a stretch of the steps; on a device, neighbouring threads take neighbouring
  // steps.
  std::function<void(Bytes& cells, Steps& steps)> run;

  // Empty if it can run here.
  std::function<std::string()> why_unavailable = [] { return ""; };

  std::function<bool(Op, Form)> has = [](Op /*op*/, Form /*form*/) { return true; };

  // Whether a compare-exchange needs every lane to match.
  bool compares_whole = false;
};

inline std::ostream& operator<<(std::ostream& stream, const Target& target) {
  return stream << target.name;
}

class OnTarget : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override;

  [[nodiscard]] static const NumberFormat& format() { return GetParam().format; }
  static void run(Bytes& cells, Steps& steps) { GetParam().run(cells, steps); }
};

// Over bodies of Operate, Convert, Select and Scenario.
class Conformance : public OnTarget {};
class Conversion : public OnTarget {};
class Selection : public OnTarget {};
class Ordering : public OnTarget {};

}  // namespace strew::test
