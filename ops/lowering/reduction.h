// Carries out a route: builds every reduction and option from the four folds that the strategies
// know, and from elementwise kernels.
#pragma once

#include <cstdint>
#include <optional>

#include "strew/ops/internal/op_executor.h"
#include "strew/ops/lowering/route.h"
#include "strew/ops/scatter.h"

namespace strew::detail {

// The operands of one reduction, as batches of rows.
struct RowReduction {
  const ScatterOptions& options;
  Placement placement;  // As the route says.
  Elements out;
  Elements values;
  Grid value_grid;

  // If the options ask for positions. An update's is its row / position_step % position_count.
  Elements positions = {};
  std::int64_t position_step = 1;
  std::int64_t position_count = 1;

  std::optional<Gathering> gathering = {};
  bool may_lack_sources = false;  // Some updates' source rows may be dropped or bad.
};

// For a route whose layout is `rows`.
void reduce_rows(OpExecutor& exec, const Route& route, const RowReduction& reduction);

}  // namespace strew::detail
