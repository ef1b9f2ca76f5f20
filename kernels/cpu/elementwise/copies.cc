#include "strew/kernels/cpu/elementwise/copies.h"

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/primitives/tasks.h"

namespace strew::detail::cpu {
namespace {

// A tile's lines of both arrays stay in L1 until all their elements have moved.
constexpr std::int64_t kTileSide = 64;

template <class Element>
void transpose(Element* to, const Element* from, const Transposition shape, Range tiles) {
  const std::int64_t across = ceil_div(shape.columns, kTileSide);
  for (std::int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
    const std::int64_t top = tile / across * kTileSide;
    const std::int64_t left = tile % across * kTileSide;
    const std::int64_t right = std::min(left + kTileSide, shape.columns);
    for (std::int64_t row = top; row < std::min(top + kTileSide, shape.rows); ++row) {
#pragma GCC unroll 8
      for (std::int64_t column = left; column < right; ++column) {
        to[row * shape.to_stride + column] = from[column * shape.from_stride + row];
      }
    }
  }
}

// Finding an element's place takes divisions, so that is done once for each run along the last axis
// that has any length.
template <class Element>
void copy_runs(const StridedCopy& copy, Range numbers) {
  StridedCopy::Axis last{1, 0, 0};
  for (int axis = 0; axis < copy.rank; ++axis) {
    if (copy.axes[axis].extent > 1) last = copy.axes[axis];
  }
  for (std::int64_t number = numbers.begin; number < numbers.end;) {
    const StridedCopy::Offsets first = copy.offsets(number);
    const Element* const from = static_cast<const Element*>(copy.from) + first.from;
    Element* const to = static_cast<Element*>(copy.to) + first.to;
    const std::int64_t count = std::min(last.extent - number % last.extent, numbers.end - number);
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) to[i * last.to_stride] = from[i * last.from_stride];
    number += count;
  }
}

}  // namespace

void run_copy(const Machine& machine, const StridedCopy& copy) {
  const int threads = threads_for(machine.executor, copy.elements * 16);
  if (const auto shape = copy.as_transposition()) {
    const std::int64_t tiles =
        ceil_div(shape->rows, kTileSide) * ceil_div(shape->columns, kTileSide);
    return run_shares(machine.executor, threads, tiles, [&](int /*thread*/, Range mine) {
      visit_size(copy.element_size, [&](auto element) {
        using Element = decltype(element);
        transpose(static_cast<Element*>(copy.to), static_cast<const Element*>(copy.from), *shape,
                  mine);
      });
    });
  }
  run_shares(machine.executor, threads, copy.elements, [&](int /*thread*/, Range mine) {
    visit_size(copy.element_size, [&](auto element) { copy_runs<decltype(element)>(copy, mine); });
  });
}

}  // namespace strew::detail::cpu
