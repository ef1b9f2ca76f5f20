// Rows of any dtype, addressed without knowing it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/primitives/leaf_loops.h"
#include "strew/kernels/cpu/primitives/tasks.h"

namespace strew::detail::cpu {

template <class Void>
struct Table {
  Rows<Void> rows;
  std::size_t element_size;

  // A null table stands for the constant 1, and all its rows are null.
  [[nodiscard]] Void* at(std::int64_t batch, std::int64_t row) const {
    using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
    if (rows.data == nullptr) return nullptr;
    const std::int64_t offset = batch * rows.batch_stride + row * rows.row_stride;
    return static_cast<Byte*>(rows.data) + offset * static_cast<std::int64_t>(element_size);
  }
};

inline Table<const void> values_of(const Problem& problem) {
  return {problem.values, size_of(problem.dtype)};
}

inline Table<void> out_of(const Problem& problem) {
  return {problem.out, problem.out_element_size()};
}

// Packed accumulators, `rows` rows to a batch.
inline Table<void> accumulators(const Problem& problem, void* data, std::int64_t rows) {
  return {{data, rows * problem.width, problem.width}, problem.cell_size()};
}

// The output itself if it is wide enough, and otherwise room for a wide copy.
inline Table<void> whole_accumulators(const Problem& problem, Arena& arena) {
  if (problem.in_place()) return out_of(problem);
  void* const wide = arena.take(problem.out_elements(), problem.cell_size());
  return accumulators(problem, wide, problem.slots);
}

// Folds the accumulators of some slots of one batch into the output.
inline void finish_slots(const Problem& problem, const RowLoops& loops, const Table<void>& accs,
                         std::int64_t batch, Range slots) {
  const Table<void> out = out_of(problem);
  const std::int64_t adjacent = problem.out.row_stride == problem.width ? slots.size() : 1;
  for_each_piece(slots, adjacent, [&](Range rows) {
    loops.finish(out.at(batch, rows.begin), accs.at(batch, rows.begin),
                 rows.size() * problem.width);
  });
}

// The bytes that an op reads, which decide how many threads it deserves.
inline std::int64_t input_bytes(const Problem& problem) {
  return problem.updates * (problem.batches * problem.row_bytes() + 8);
}

}  // namespace strew::detail::cpu
