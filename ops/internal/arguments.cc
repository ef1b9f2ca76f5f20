#include "strew/ops/internal/arguments.h"

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/backend.h"
#include "strew/ops/internal/context_access.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/layout.h"

namespace strew::detail {
namespace {

Status check_view(const char* op, const Context& context, const Argument& argument) {
  const ConstView& view = argument.view;
  if (view.rank < 0 || view.rank > kMaxRank) {
    return invalid(op, argument.name, " has rank ", view.rank, ", outside 0 to ", kMaxRank);
  }
  if (size_of(view.dtype) == 0) return invalid(op, argument.name, " has an unknown dtype");
  if (std::any_of(view.shape.begin(), view.shape.begin() + view.rank,
                  [](std::int64_t extent) { return extent < 0; })) {
    return invalid(op, argument, " has a negative size");
  }
  if (!has_sane_size(view)) return invalid(op, argument, " spans more than 2^48 elements");
  if (is_complex(view.dtype) && view.rank == kMaxRank) {
    return invalid(op, argument, " is complex, so it has at most ", kMaxRank - 1, " axes");
  }
  if (element_count(view) == 0) return {};
  if (view.data == nullptr) return invalid(op, argument, " is null");
  if (reinterpret_cast<std::uintptr_t>(view.data) % size_of(as_reals(view).dtype) != 0) {
    return invalid(op, argument, " is not aligned to the size of its elements");
  }
  if (!ContextAccess::reaches(context, view.data)) {
    return invalid(op, argument, " is in host memory, which this device cannot use");
  }
  return {};
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Argument& argument) {
  stream << argument.name << " (" << name_of(argument.view.dtype) << '[';
  for (int axis = 0; axis < argument.view.rank; ++axis) {
    stream << (axis == 0 ? "" : ", ") << argument.view.shape[axis];
  }
  return stream << "])";
}

Status check_arguments(const char* op, const Context& context,
                       std::initializer_list<Argument> outputs,
                       std::initializer_list<Argument> inputs) {
  if (!context.status().ok()) return context.status();
  for (const auto& arguments : {outputs, inputs}) {
    for (const Argument& argument : arguments) {
      Status status = check_view(op, context, argument);
      if (!status.ok()) return status;
    }
  }
  for (const Argument& out : outputs) {
    if (overlaps_itself(out.view)) return invalid(op, out, " overlaps itself");
    for (const auto& arguments : {outputs, inputs}) {
      for (const Argument& other : arguments) {
        if (&other != &out && overlap(out.view, other.view))
          return invalid(op, out, " overlaps ", other);
      }
    }
  }
  return {};
}

Status check_index(const char* op, const Argument& index) {
  const DType dtype = index.view.dtype;
  if (dtype == DType::i32 || dtype == DType::i64 || dtype == DType::u8) return {};
  return invalid(op, index, " must be i32 or i64, or u8");
}

Status check_line(const char* op, const Argument& index) {
  return index.view.rank == 1 ? check_index(op, index) : invalid(op, index, " must have one axis");
}

Status check_floats(const char* op, std::initializer_list<Argument> tensors) {
  for (const Argument& tensor : tensors) {
    if (!is_real_float(tensor.view.dtype)) return invalid(op, tensor, " must hold floats");
  }
  return {};
}

Status check_same_shape(const char* op, const Argument& tensor, const Argument& like) {
  if (same_shape(tensor.view, like.view)) return {};
  return invalid(op, tensor, " must have the shape of ", like);
}

DType widest_accumulator(std::initializer_list<Argument> tensors) {
  const auto is_f64 = [](const Argument& tensor) { return tensor.view.dtype == DType::f64; };
  return std::any_of(tensors.begin(), tensors.end(), is_f64) ? DType::f64 : DType::f32;
}

Status check_bounds(const char* op, Bounds bounds) {
  if (bounds <= Bounds::clip) return {};
  return invalid(op, "unknown bounds policy ", static_cast<int>(bounds));
}

Status check_slots(const char* op, const Argument& tensor, std::int64_t slots) {
  if (slots <= kMaxSlots) return {};
  return invalid(op, tensor, " has more than the limit of ", kMaxSlots, " slots");
}

}  // namespace strew::detail
