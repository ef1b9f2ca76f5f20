// Walks some of a grid's places in runs, so that a typed loop can take each run with one stride.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail::cpu {

// Calls body(first, count) for each run among the places with these numbers. A run goes along a
// row, or if rows have one element, down a batch.
template <class Body>
void for_each_run(Grid grid, Range numbers, const Body& body) {
  Place at = grid.place(numbers.begin);
  for (std::int64_t left = numbers.size(); left > 0;) {
    const std::int64_t count =
        std::min(left, grid.width == 1 ? grid.rows - at.row : grid.width - at.column);
    body(at, count);
    left -= count;
    const bool ends_batch = grid.width == 1 || at.row + 1 == grid.rows;
    at = ends_batch ? Place{at.batch + 1, 0, 0} : Place{at.batch, at.row + 1, 0};
  }
}

inline Place place_in_run(Grid grid, Place first, std::int64_t i) {
  return grid.width == 1 ? first.in_row(first.row + i)
                         : Place{first.batch, first.row, first.column + i};
}

// How far apart a tensor's elements lie within a run.
inline std::int64_t stride_in_run(const Elements& elements, Grid grid) {
  return grid.width == 1 ? elements.row_stride : elements.column_stride;
}

// Calls body(first, stride, count) for the runs of one tensor. A packed one is a single run.
template <class T, class Body>
void for_each_run_of(const Elements& elements, Grid grid, Range numbers, const Body& body) {
  T* const data = static_cast<T*>(elements.data);
  if (elements.is_packed(grid)) return body(data + numbers.begin, std::int64_t{1}, numbers.size());
  for_each_run(grid, numbers, [&](Place first, std::int64_t count) {
    body(data + elements.offset(first), stride_in_run(elements, grid), count);
  });
}

}  // namespace strew::detail::cpu
