// Functions that JAX exported with release 0.1.0 list a call's numbers without their names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "strew/python/native/arguments.h"

namespace strew::python {

// Brings such a list up to date, and returns the names of its numbers with a space after each.
std::string name_saved_fields(std::string_view call, std::vector<Number>& numbers);

}  // namespace strew::python
