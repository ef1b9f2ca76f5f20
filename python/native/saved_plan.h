// Checks the memory of a plan that was read from a file. strew/_saved_plans.py has the other side.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace strew::python {

struct PlanSizes {
  std::int64_t updates;
  std::int64_t slots;
};

// The plan may come from a CPU or a GPU, and has an index of int32. It has no checksum, but its
// groups must agree with its index, and its header with its length. Returns nothing if they do not.
std::optional<PlanSizes> check_saved_plan(std::string_view memory);

}  // namespace strew::python
