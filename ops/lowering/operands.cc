#include "strew/ops/lowering/operands.h"

#include <cstdint>
#include <variant>

#include "strew/ops/internal/index_form.h"

namespace strew::detail {
namespace {

// A scatter with no tensors, which only describes an index.
Problem scatter_by(const char* op, const Placement& placement, Grid grid) {
  return folding_problem(op, Fold::sum, placement, grid.batches, grid.width, {}, {});
}

}  // namespace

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

Elements fold_marks(OpExecutor& exec, const Placement& placement, std::int64_t batches, Fold fold,
                    const std::optional<Elements>& marks, std::int64_t start, Choice choice) {
  const auto* const by_batch = std::get_if<IndexByBatch>(&placement.map);
  const std::int64_t groups = by_batch != nullptr ? batches / by_batch->batches_each : 1;
  const Elements results = exec.filled(DType::i64, {groups, placement.slots, 1}, start);
  Problem problem = marks ? folding_problem(exec.op(), fold, placement, 1, 1, results, *marks)
                          : counting_problem(exec.op(), results, placement);
  Elements shared = for_each_slot(results);
  if (by_batch != nullptr) {
    problem.batches = groups;
    problem.values.batch_stride = 0;
    problem.out.batch_stride = shared.batch_stride = results.batch_stride;
    problem.map = IndexByBatch{static_cast<const IndexMap&>(*by_batch), 1, by_batch->repeats};
  }
  exec.reduce(problem, choice);
  return shared;
}

Elements count_updates(OpExecutor& exec, const Placement& placement, std::int64_t batches) {
  return fold_marks(exec, placement, batches, Fold::sum, std::nullopt, 0);
}

Elements count_messages(OpExecutor& exec, const Placement& placement, const AxisIndex& rows,
                        Slot sources) {
  const ResolvedIndex kept = resolved_index(exec, placement.updates, placement.slots);
  exec.for_each(
      {1, placement.updates, 1},
      DropSourceless{kept, AxisIndex::of(exec.op(), nullptr, placement.line()), rows, sources});
  return count_updates(exec, {kept.map(), placement.updates, placement.slots});
}

SlotLookup lookup_for(const char* op, const Placement& placement, Grid grid) {
  const Problem scatter = scatter_by(op, placement, grid);
  SlotLookup lookup{AxisIndex::of(op, nullptr, scatter.index()), 1, placement.slots};
  Elements& entries = lookup.index.entries;
  if (scatter.is<IndexByElement>())
    entries = {entries.data, entries.dtype, grid.rows * grid.width, grid.width};
  if (scatter.is<IndexByBatch>()) {
    entries.batch_stride = grid.rows;
    lookup.batches_each = scatter.batches_each();
  }
  return lookup;
}

void check_index_first(OpExecutor& exec, const Placement& placement, Grid grid) {
  exec.check_before_writing(scatter_by(exec.op(), placement, grid));
}

void take_rows(OpExecutor& exec, Grid grid, TakeRows kernel) {
  Elements& to = kernel.to;
  Elements& from = kernel.from;
  const auto divides = [&](const Elements& rows) {
    return reinterpret_cast<std::uintptr_t>(rows.data) % (2 * kernel.size) == 0 &&
           rows.batch_stride % 2 == 0 && rows.row_stride % 2 == 0;
  };
  for (; kernel.index.entries.column_stride == 0 && kernel.size < kVectorBytes &&
         grid.width % 2 == 0 && divides(to) && divides(from);
       kernel.size *= 2) {
    for (std::int64_t* const count :
         {&grid.width, &to.batch_stride, &to.row_stride, &from.batch_stride, &from.row_stride}) {
      *count /= 2;
    }
  }
  exec.for_each(grid, kernel);
}

}  // namespace strew::detail
