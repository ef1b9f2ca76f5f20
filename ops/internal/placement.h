// Where the updates go, once the form of the index is known, and the problems that follow from it.
#pragma once

#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail {

struct Placement {
  IndexMap map;
  std::int64_t updates;
  Slot slots;
  Order order = {};
  bool by_element = false;  // The map has an entry for each element, and not for each row.
};

// out[b, slot(e), f] ⊕= values[b, e, f]. `out` has the dtype of the values, or of their
// accumulator.
inline Problem folding_problem(const char* op, Fold fold, const Placement& placement,
                               std::int64_t batches, std::int64_t width, const Elements& out,
                               const Elements& values) {
  Problem problem;
  problem.op = op;
  problem.fold = fold;
  problem.dtype = values.dtype;
  problem.wide_out = out.dtype != values.dtype;
  problem.batches = batches;
  problem.updates = placement.updates;
  problem.width = width;
  problem.slots = placement.slots;
  problem.values = {values.data, values.batch_stride, values.row_stride};
  problem.out = {out.data, out.batch_stride, out.row_stride};
  problem.map = placement.by_element ? SlotMap{IndexByElement{placement.map}} : placement.map;
  problem.order = placement.order;
  return problem;
}

// counts[slot(e)] += 1
inline Problem counting_problem(const char* op, const Elements& counts, std::int64_t updates,
                                Slot slots, const SlotMap& map) {
  Problem problem;
  problem.op = op;
  problem.dtype = DType::i64;
  problem.updates = updates;
  problem.slots = slots;
  problem.out = {counts.data, 0, counts.row_stride};
  problem.map = map;
  problem.source = Ones{};
  return problem;
}

}  // namespace strew::detail
