// Each op of the C API as a function of `Arguments`. strew/_kernels.py lists each call's tensors,
// and strew/_specs.py declares its fields.
#pragma once

#include <string>
#include <string_view>

#include "strew/ops/c_api.h"
#include "strew/python/native/arguments.h"

namespace strew::python {

template <class Options>
Options defaults() {
  Options options{};
  options.size = sizeof options;
  return options;
}

struct Call {
  std::string_view name;
  strew_status (*run)(const strew_context* context, Arguments& arguments);
};

// Returns null if there is no call of that name.
const Call* find_call(std::string_view name);

struct Outcome {
  strew_status status;
  std::string message;
};

Outcome make_call(const Call& call, const strew_context_options& options, Arguments& arguments);

}  // namespace strew::python
