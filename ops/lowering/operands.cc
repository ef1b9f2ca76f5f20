#include "strew/ops/lowering/operands.h"

#include <cstdint>

namespace strew::detail {

Elements converted(OpExecutor& exec, const Elements& values, Grid grid, DType dtype) {
  if (values.dtype == dtype) return values;
  const Elements copy = exec.scratch(dtype, grid);
  if (is_integer(dtype)) {
    exec.for_each(grid, Widen<std::int64_t>{copy, values, false, 0});
  } else {
    exec.for_each(grid, Widen<double>{copy, values, false, 0});
  }
  return copy;
}

Elements reducible(OpExecutor& exec, const Elements& values, Grid grid, DType accumulator) {
  const bool fits = has_strategies(values.dtype) && accumulator_dtype(values.dtype) == accumulator;
  return fits ? values : converted(exec, values, grid, accumulator);
}

Elements count_updates(OpExecutor& exec, const Placement& placement) {
  const Elements counts = exec.filled(DType::i64, {1, placement.slots, 1}, std::int64_t{0});
  exec.reduce(
      counting_problem(exec.op(), counts, placement.updates, placement.slots, placement.map));
  return for_each_slot(counts);
}

}  // namespace strew::detail
