// The checks that every op makes of its arguments.
#pragma once

#include <initializer_list>
#include <ostream>

#include "strew/kernels/common/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew::detail {

struct Argument {
  const char* name;
  const ConstView& view;
};

// Prints as, say, "src (f32[4, 3])".
std::ostream& operator<<(std::ostream& stream, const Argument& argument);

// The context is usable, each view is well formed and in its reach, and `out` overlaps nothing.
Status check_arguments(const char* op, const Context& context, const Argument& out,
                       std::initializer_list<Argument> inputs);

Status check_index(const char* op, const Argument& index, Bounds bounds);

Status check_slots(const char* op, const Argument& out, int dim);

}  // namespace strew::detail
