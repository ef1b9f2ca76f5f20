#include "strew/ops/fetch.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "strew/kernels/common/float_mode.h"
#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/op_executor.h"

namespace strew {
namespace detail {
namespace {

const char* name_of(FetchOp op) {
  constexpr const char* kNames[] = {"fetch_add",       "fetch_sub",    "fetch_mul", "fetch_div",
                                    "fetch_mod",       "fetch_and",    "fetch_or",  "fetch_xor",
                                    "fetch_lshift",    "fetch_rshift", "fetch_min", "fetch_max",
                                    "compare_exchange"};
  return op <= FetchOp::compare_exchange ? kNames[static_cast<int>(op)] : "fetch";
}

Status check_operation(FetchOp op, DType dtype, bool has_expected) {
  if (op > FetchOp::compare_exchange)
    return invalid(name_of(op), "unknown operation ", static_cast<int>(op));
  if (op == FetchOp::compare_exchange && !has_expected)
    return invalid(name_of(op), "expected is absent");
  const bool is_logical = op >= FetchOp::bit_and && op <= FetchOp::bit_xor;
  const bool has = dtype == DType::boolean ? is_logical : is_integer(dtype) || op <= FetchOp::div;
  if (size_of(dtype) != 0 && !is_complex(dtype) && (has || op >= FetchOp::min)) return {};
  return invalid(name_of(op), name_of(dtype), " does not have this operation");
}

template <class T>
T read(const void* from) {
  // As in NumPy, any byte but zero is a true bool.
  std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> value{};
  if (from != nullptr) std::memcpy(static_cast<void*>(&value), from, sizeof value);
  return static_cast<T>(value);
}

}  // namespace
}  // namespace detail

Status fetch(const Context& context, const View& before, const View& array,
             const ConstView& coordinates, const ConstView& operands, FetchOp op,
             const FetchOptions& options) {
  using namespace detail;
  const char* const name = detail::name_of(op);
  const ConstView before_view = before;
  const ConstView array_view = array;
  const ConstView expected = options.expected.value_or(operands);
  const Argument target{"array", array_view};
  const Argument index{"coordinates", coordinates};
  const Argument lines[] = {
      {"before", before_view}, {"operands", operands}, {"expected", expected}};
  Status status = check_arguments(name, context, {lines[0], target}, {index, lines[1], lines[2]});
  if (status.ok()) status = check_operation(op, array.dtype, options.expected.has_value());
  if (status.ok()) status = check_index(name, index);
  for (int axis = 0; status.ok() && axis < array.rank; ++axis)
    status = check_slots(name, target, array.shape[axis]);
  if (status.ok()) status = check_bounds(name, options.bounds);
  if (!status.ok()) return status;
  if (coordinates.rank != 2 || coordinates.shape[1] != array.rank)
    return invalid(name, index, " must have rows with an entry for each axis of ", target);
  const Grid updates{1, coordinates.shape[0], 1};
  for (const Argument& line : lines) {
    if (line.view.dtype != array.dtype || line.view.rank != 1 || line.view.shape[0] != updates.rows)
      return invalid(name, line, " must have the dtype of ", target, ", for each row of ", index);
  }

  return execute(context, name, [&](OpExecutor& exec) {
    const RowAxes rows{0, 1};
    Fetch kernel{op,
                 {name, index.name, exec.input(coordinates, rows), options.bounds},
                 array.rank,
                 {},
                 {},
                 array.data,
                 exec.input(operands, rows),
                 exec.input(expected, rows),
                 {}};
    std::copy_n(array.shape.begin(), array.rank, kernel.sizes);
    std::copy_n(array.strides.begin(), array.rank, kernel.strides);
    if (exec.backend().kind() == Backend::Kind::cpu) exec.for_each(updates, kernel);
    kernel.before = exec.output(before, rows);
    exec.for_each(updates, kernel);
  });
}

Status fetch_element(void* before, void* element, DType dtype, const void* operand, FetchOp op,
                     const void* expected) {
  using namespace detail;
  const char* const name = detail::name_of(op);
  Status status = check_operation(op, dtype, expected != nullptr);
  if (!status.ok()) return status;
  if (before == nullptr || element == nullptr || operand == nullptr)
    return invalid(name, "a pointer is null");
  if ((reinterpret_cast<std::uintptr_t>(element) & (size_of(dtype) - 1)) != 0)
    return invalid(name, "the element is not aligned to its size");
  visit_dtype(dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    T value = read<T>(operand);
    if (!is_fit_operand(op, value)) {
      status = to_status(unfit_operand(name, op, 0, value));
      return;
    }
    const DefaultFloatMode mode;
    atomic_fence<MemoryOrder::release>();
    value = fetch_by(op, static_cast<T*>(element), value,
                     read<T>(op == FetchOp::compare_exchange ? expected : nullptr));
    atomic_fence<MemoryOrder::acquire>();
    std::memcpy(before, &value, sizeof value);
  });
  return status;
}

}  // namespace strew
