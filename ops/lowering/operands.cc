#include "strew/ops/lowering/operands.h"

#include <cstdint>
#include <variant>

namespace strew::detail {

Elements converted(OpExecutor& exec, const Elements& values, Grid grid, DType dtype) {
  if (values.dtype == dtype) return values;
  const Elements copy = exec.scratch(dtype, grid);
  exec.convert(copy, values, grid);
  return copy;
}

Elements reducible(OpExecutor& exec, const Elements& values, Grid grid, DType accumulator) {
  const bool fits = has_strategies(values.dtype) && accumulator_dtype(values.dtype) == accumulator;
  return fits ? values : converted(exec, values, grid, accumulator);
}

Elements count_updates(OpExecutor& exec, const Placement& placement, std::int64_t batches) {
  const auto* const by_batch = std::get_if<IndexByBatch>(&placement.map);
  const std::int64_t groups = by_batch != nullptr ? batches / by_batch->batches_each : 1;
  const Elements counts = exec.filled(DType::i64, {groups, placement.slots, 1}, std::int64_t{0});
  Problem problem = counting_problem(exec.op(), counts, placement);
  Elements shared = for_each_slot(counts);
  if (by_batch != nullptr) {
    problem.batches = groups;
    problem.out.batch_stride = shared.batch_stride = counts.batch_stride;
    problem.map = IndexByBatch{static_cast<const IndexMap&>(*by_batch), 1};
  }
  exec.reduce(problem);
  return shared;
}

}  // namespace strew::detail
