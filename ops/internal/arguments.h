// The checks that every op makes of its arguments.
#pragma once

#include <initializer_list>
#include <optional>
#include <ostream>

#include "strew/kernels/types/policies.h"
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

// A stand-in with no elements, for an argument that is absent.
template <class AnyView>
ConstView or_empty(const std::optional<AnyView>& given) {
  return given ? ConstView(*given) : view(static_cast<const float*>(nullptr), {0});
}

// Checks that the context is usable, that each view is well formed and in memory that the context
// can reach, and that the outputs overlap nothing.
Status check_arguments(const char* op, const Context& context,
                       std::initializer_list<Argument> outputs,
                       std::initializer_list<Argument> inputs);

// check_index() checks the dtype of an index. check_line() also checks that it has one axis.
Status check_index(const char* op, const Argument& index);
Status check_line(const char* op, const Argument& index);

Status check_floats(const char* op, std::initializer_list<Argument> tensors);
Status check_same_shape(const char* op, const Argument& tensor, const Argument& like);

// It is f64 if any of the tensors is, and otherwise f32.
DType widest_accumulator(std::initializer_list<Argument> tensors);

Status check_bounds(const char* op, Bounds bounds);

Status check_slots(const char* op, const Argument& tensor, std::int64_t slots);

}  // namespace strew::detail
