#include "strew/ops/lowering/message_reduction.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <variant>

#include "strew/ops/internal/layout.h"
#include "strew/ops/lowering/operands.h"
#include "strew/ops/lowering/reduction.h"

namespace strew::detail {
namespace {

using Sources = Route::Sources;

// Weights and scales have a row for each update or source.
constexpr RowAxes kFactorAxes{0, 1};

std::int64_t columns_of(const std::optional<ConstView>& factors) {
  return factors ? grid_of(*factors, kFactorAxes).width : 0;
}

}  // namespace

MessageReduction::MessageReduction(const Backend& backend, const Operands& operands,
                                   const IndexForm& slots, const IndexForm* sources, Reduce reduce,
                                   const ScatterOptions& options)
    : operands_(operands),
      slots_(slots),
      sources_(sources),
      reduce_(reduce),
      options_(options),
      source_grid_(grid_of(operands.src, slots.update_axes())),
      route_(lower(request(), backend, slots, outline())) {}

void MessageReduction::run(OpExecutor& exec) const {
  if (route_.sources == Sources::stored) return reduce_stored(exec, prepare(exec, Sources::stored));
  const Placement placement = place(exec, route_, slots_);
  const Gathering gathering = prepare(exec, route_.sources);
  RowReduction reduction{options_, placement, exec.output(operands_.out, slots_.slot_axes()),
                         exec.input(operands_.src, slots_.update_axes()), source_grid_};
  reduction.gathering = gathering;
  reduction.may_lack_sources = sources_ != nullptr && sources_->may_drop();
  reduce_rows(exec, route_, reduction);
}

bool MessageReduction::run_with_dots(OpExecutor& exec, const ConstView& own,
                                     const View& dots) const {
  const std::optional<Elements> out = as_rows(operands_.out, slots_.slot_axes());
  const std::optional<Elements> values = as_rows(operands_.src, slots_.update_axes());
  const std::optional<Elements> own_rows = as_rows(own, slots_.slot_axes());
  const std::optional<Elements> dot_rows = as_rows(dots, kFactorAxes);
  if (!out || !values || !own_rows || !dot_rows || out->row_stride < 0 ||
      source_grid_.batches != 1 || options_.exact || !has_strategies(own.dtype) ||
      out->dtype != own.dtype || values->dtype != own.dtype) {
    return false;
  }
  const auto problem_with = [&](const Placement& placement, const Gathering& gathering) {
    Problem problem =
        folding_problem(exec.op(), Fold::sum, placement, 1, source_grid_.width, *out, *values);
    problem.source = gathering;
    problem.epilogue = epilogue_for(request());
    problem.dots = Dots{*own_rows, *dot_rows};
    return problem;
  };
  const bool has_bags = slots_.has_bags();
  const Problem asked =
      problem_with(has_bags ? slots_.outline_of_bags() : slots_.outline(), outline());
  if (asked.is_empty() || exec.backend().select(asked, Strategy::automatic).declines_shortcut)
    return false;
  const Placement placement = has_bags ? slots_.as_bags(exec) : slots_.as_given(exec);
  exec.reduce(problem_with(placement, prepare(exec, Sources::resolved)));
  return true;
}

Request MessageReduction::request() const {
  return {operands_.out.dtype, operands_.src.dtype, reduce_, options_};
}

Gathering MessageReduction::outline() const {
  const std::int64_t width = source_grid_.width;
  Gathering gathering{static_cast<Slot>(source_grid_.rows), width, sources_ != nullptr};
  gathering.heads = width == 0 ? 0 : columns_of(operands_.weights);
  if (gathering.heads != 0) gathering.head_width = width / gathering.heads;
  return gathering;
}

// Packed weights or scales, rounded as the products are and held in the accumulator's dtype.
Elements MessageReduction::factors(OpExecutor& exec, const ConstView& view) const {
  const Grid grid = grid_of(view, kFactorAxes);
  const Elements given = exec.input(exec.packed_input(view), kFactorAxes);
  return converted(exec, converted(exec, given, grid, product_dtype(request())), grid,
                   route_.accumulator);
}

Gathering MessageReduction::prepare(OpExecutor& exec, Sources sources) const {
  Gathering gathering = outline();
  if (sources_ != nullptr) {
    gathering.rows =
        (sources == Sources::resolved ? sources_->resolve(exec) : sources_->as_given(exec)).line();
    gathering.rows_name = sources_->name();
  }
  if (source_grid_.width == 0 || (!operands_.weights && !operands_.scales)) return gathering;

  const DType product = product_dtype(request());
  gathering.rounds_to_f32 = product != route_.accumulator;
  Elements weights = operands_.weights ? factors(exec, *operands_.weights) : Elements{};
  gathering.weights = weights.data;
  if (!operands_.scales) return gathering;

  Elements scales = factors(exec, *operands_.scales);
  const std::int64_t blocks = columns_of(operands_.scales);
  if (sources == Sources::as_given) {
    gathering.blocks = blocks;
    gathering.scales = scales.data;
    return gathering;
  }
  if (gathering.heads == 1) weights.column_stride = 0;
  if (blocks == 1) scales.column_stride = 0;
  const Grid grid{1, slots_.update_grid().rows, std::max(gathering.heads, blocks)};
  const Elements scaled = exec.scratch(product, grid);
  exec.for_each(grid, ScaleWeights{scaled, weights, scales, gathering.has_rows, gathering.rows,
                                   gathering.source_rows});
  gathering.weights = converted(exec, scaled, grid, route_.accumulator).data;
  gathering.heads = grid.width;
  gathering.head_width = source_grid_.width / grid.width;
  return gathering;
}

void MessageReduction::reduce_stored(OpExecutor& exec, const Gathering& gathering) const {
  const Grid grid = slots_.update_grid();
  const Placement given = slots_.as_given(exec);
  const ResolvedIndex resolved = resolved_index(exec, given.updates, given.slots);
  const Elements messages = exec.scratch(product_dtype(request()), grid);
  const Elements weights{const_cast<void*>(gathering.weights), route_.accumulator, 0,
                         gathering.heads};
  exec.for_each(grid,
                WriteMessages{{resolved, AxisIndex::of(exec.op(), slots_.name(), given.line()),
                               AxisIndex::of(exec.op(), gathering.rows_name, gathering.rows),
                               gathering.source_rows},
                              messages,
                              exec.input(operands_.src, slots_.update_axes()),
                              weights,
                              gathering.head_width});
  reduce_rows(exec, route_,
              {options_,
               {resolved.map(), given.updates, given.slots},
               exec.output(operands_.out, slots_.slot_axes()),
               messages,
               grid});
}

}  // namespace strew::detail
