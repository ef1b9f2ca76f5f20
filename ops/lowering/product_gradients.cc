#include "strew/ops/lowering/product_gradients.h"

#include <cstdint>

#include "strew/ops/lowering/operands.h"

namespace strew::detail {

void product_gradients(OpExecutor& exec, const SlotSums& sums, DType wide,
                       const ScatterGradients& out, const ConstView& gradient,
                       const ScatterTensors& forward, const ScatterGradientOptions& options) {
  const IndexForm& form = sums.form();
  const Grid slot_grid = form.slot_grid();
  const Grid update_grid = form.update_grid();
  const Placement placement = sums.place(exec);
  const Factors updates{exec.input(or_empty(forward.src), form.update_axes()),
                        /*are_old=*/false,
                        options.nan == Nan::skip,
                        lookup_for(exec.op(), placement, update_grid),
                        LogFormat(wide, update_grid.rows + 1),
                        exec.filled(DType::i32, slot_grid, std::int64_t{0})};
  Factors old = updates;
  old.values =
      options.include_self ? exec.input(or_empty(forward.old), form.slot_axes()) : Elements{};
  old.are_old = true;
  old.skips_nan = false;

  const Elements terms = exec.scratch(DType::i64, update_grid);
  const bool passes_where_empty = out.of_out && !options.include_self;
  Elements totals[LogFormat::kMostWords];
  for (int word = 0; word < updates.format.words; ++word) {
    exec.for_each(update_grid, WriteLogarithms{updates, terms, word, passes_where_empty});
    totals[word] = sums.sum(exec, placement, terms);
    if (options.include_self)
      exec.for_each(slot_grid, WriteLogarithms{old, totals[word], word, false});
  }

  const Elements given = exec.input(gradient, form.slot_axes());
  const auto write = [&](Grid grid, const Factors& factors, const Elements& to) {
    exec.for_each(grid, FactorGradients{factors, to, given, {totals[0], totals[1]}});
  };
  write(update_grid, updates, exec.output(out.of_src, form.update_axes()));
  if (out.of_out) write(slot_grid, old, exec.output(*out.of_out, form.slot_axes()));
}

}  // namespace strew::detail
