#include "strew/python/native/saved_xla_calls.h"

#include <algorithm>
#include <cstdint>

namespace strew::python {

// The orders below are those of the saved files, so they never change.
std::string name_saved_fields(std::string_view call, std::vector<Number>& numbers) {
  std::string index = "dim form bounds exact ";
  if (call == "scatter" || call == "gather_scatter") {
    return index +
           "reduce sorted strategy include_self skip_nan saturate fill_kind fill src_form updates ";
  }
  if (call == "gather") return index;
  if (call == "contract") return index + "side src_form updates slots sources ";
  if (call == "statistic") return index + "kind sorted fill correction slots ";
  if (call == "plan") return "form bounds updates slots ";
  if (call == "bincount") return "bounds length ";
  if (call == "partial_add" || call == "partial_merge" || call == "partial_round")
    return "terms reduce ";

  // That release gave no dtypes for a range. Zero bits ask the C API for its default.
  if (call == "histogram" || call == "edges") {
    numbers.resize(numbers.size() + 2);
    return "low high bins automatic arithmetic precision ";
  }
  if (call == "places" && numbers.size() >= 3) {
    // The third number counts the axes. It can stand in for `slots`, which the call ignores.
    const std::int64_t axes = std::clamp<std::int64_t>(numbers[2].integer, 0, kMaxRank);
    std::string names = "flow axis slots ";
    for (int axis = 0; axis < axes; ++axis) names += "sizes ranges ranges ";
    for (int axis = 0; axis < axes; ++axis) names += "bits bits ";
    numbers.resize(numbers.size() + 2 * axes);
    return names;
  }
  return {};
}

}  // namespace strew::python
