// Questions about the strides of views.
#pragma once

#include <cstdint>
#include <optional>

#include "strew/kernels/types/elements.h"
#include "strew/ops/view.h"

namespace strew::detail {

// Whether counting a view's elements, and the bytes that it spans, is safe from overflow. The other
// functions here rely on it.
bool has_sane_size(const ConstView& view);

std::int64_t element_count(const ConstView& view);

// Whether the shape of `view` begins with, or is, that of `other`.
bool starts_with(const ConstView& view, const ConstView& other);
bool same_shape(const ConstView& view, const ConstView& other);

// For two views of one shape.
bool same_layout(const ConstView& a, const ConstView& b);

// Complex numbers become one more axis, of two reals. Other views stay as they are.
template <class Void>
BasicView<Void> as_reals(BasicView<Void> view) {
  if (!is_complex(view.dtype)) return view;
  view.dtype = view.dtype == DType::c64 ? DType::f32 : DType::f64;
  for (int axis = 0; axis < view.rank; ++axis)
    view.strides[axis] = view.shape[axis] > 1 ? 2 * view.strides[axis] : 0;
  view.shape[view.rank] = 2;
  view.strides[view.rank++] = 1;
  return view;
}

// The axes that number a view's rows. Those before them are batches, and those after them columns.
struct RowAxes {
  int begin;
  int end;
};

Grid grid_of(const ConstView& view, RowAxes axes);

// Empty unless the batches, rows and columns each have one stride, and the columns are adjacent.
std::optional<Elements> as_rows(const ConstView& view, RowAxes axes);

// The same, for a view of several columns that repeats one value across each row.
std::optional<Elements> as_repeating_rows(const ConstView& view, RowAxes axes);

// Whether the elements fill a block that starts at `data`, in any order of the axes.
bool is_dense(const ConstView& view);

// These may report an overlap that is not there, but not for blocks or transposes of one array.
bool overlaps_itself(const ConstView& view);
bool overlap(const ConstView& a, const ConstView& b);

// The axes other than `dim`, merged into one axis of adjacent elements and one strided batch axis.
struct Collapsed {
  std::int64_t width = 1;
  std::int64_t batches = 1;
  std::int64_t out_batch_stride = 0;
  std::int64_t src_batch_stride = 0;
};

// Empty if the two views have no such form in common, or if a stride of `out` is negative.
std::optional<Collapsed> collapse(const ConstView& out, const ConstView& src, int dim);

// The same shape with no gaps: `dim` outermost, and the other axes in order.
ConstView packed_like(const ConstView& view, int dim);

}  // namespace strew::detail
