// Where the updates go, once the form of the index is known, and the problems that follow from it.
#pragma once

#include <cstdint>
#include <variant>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail {

struct Placement {
  std::variant<IndexMap, IndexByElement, IndexByBatch, IndexByCoordinates, Bags, GridMap> map;
  std::int64_t updates;
  Slot slots;
  Order order = {};

  // For an index with one entry for each row of updates, as a resolved one has.
  [[nodiscard]] const IndexMap& line() const { return std::get<IndexMap>(map); }

  [[nodiscard]] SlotMap slot_map() const {
    return std::visit([](const auto& any) -> SlotMap { return any; }, map);
  }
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
  problem.map = placement.slot_map();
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

inline Problem counting_problem(const char* op, const Elements& counts,
                                const Placement& placement) {
  return counting_problem(op, counts, placement.updates, placement.slots, placement.slot_map());
}

}  // namespace strew::detail
