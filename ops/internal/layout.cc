#include "strew/ops/internal/layout.h"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace strew::detail {
namespace {

// The axes that have more than one element, by rising size of stride.
class MovingAxes {
 public:
  explicit MovingAxes(const ConstView& view) {
    for (int axis = 0; axis < view.rank; ++axis) {
      if (view.shape[axis] <= 1) continue;
      int place = count_++;
      for (; place > 0 && std::abs(view.strides[axes_[place - 1]]) > std::abs(view.strides[axis]);
           --place) {
        axes_[place] = axes_[place - 1];
      }
      axes_[place] = axis;
    }
  }

  [[nodiscard]] const int* begin() const { return axes_.data(); }
  [[nodiscard]] const int* end() const { return axes_.data() + count_; }

 private:
  std::array<int, kMaxRank> axes_{};
  int count_ = 0;
};

struct ByteSpan {
  std::int64_t first;
  std::int64_t size;
};

std::int64_t byte_stride(const ConstView& view, int axis) {
  return view.strides[axis] * static_cast<std::int64_t>(size_of(view.dtype));
}

// The bytes that a view covers. With a period, it leaves out axes that step by multiples of that.
ByteSpan span_of(const ConstView& view, std::int64_t period = 0) {
  ByteSpan span{reinterpret_cast<std::intptr_t>(view.data),
                static_cast<std::int64_t>(size_of(view.dtype))};
  for (const int axis : MovingAxes(view)) {
    if (period != 0 && byte_stride(view, axis) % period == 0) continue;
    const std::int64_t reach = (view.shape[axis] - 1) * byte_stride(view, axis);
    span.first += std::min<std::int64_t>(reach, 0);
    span.size += std::abs(reach);
  }
  return span;
}

// Whether two views alternate within each period, as two column blocks of a matrix do.
bool interleave(const ConstView& a, const ConstView& b, std::int64_t period) {
  const ByteSpan a_span = span_of(a, period);
  const ByteSpan b_span = span_of(b, period);
  const std::int64_t gap = ((b_span.first - a_span.first) % period + period) % period;
  return a_span.size <= gap && gap + b_span.size <= period;
}

// The one stride that steps through some axes in row-major order. `otherwise` if they never step.
std::optional<std::int64_t> merged_stride(const ConstView& view, int begin, int end,
                                          std::int64_t otherwise) {
  std::int64_t stride = otherwise;
  std::int64_t steps = 1;
  for (int axis = end - 1; axis >= begin; --axis) {
    if (view.shape[axis] == 1) continue;
    if (steps == 1) stride = view.strides[axis];
    if (view.strides[axis] != stride * steps) return std::nullopt;
    steps *= view.shape[axis];
  }
  return stride;
}

}  // namespace

bool has_sane_size(const ConstView& view) {
  // No machine holds more, and this limit keeps the size of an exact sum's digits from overflowing.
  constexpr double kLimit = 0x1p48;
  double elements = 1;
  double span = 0;
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.shape[axis] <= 1) continue;
    elements *= static_cast<double>(view.shape[axis]);
    span +=
        static_cast<double>(view.shape[axis]) * std::abs(static_cast<double>(view.strides[axis]));
  }
  return elements <= kLimit && span <= kLimit;
}

std::int64_t element_count(const ConstView& view) {
  std::int64_t count = 1;
  for (int axis = 0; axis < view.rank; ++axis) count *= view.shape[axis];
  return count;
}

bool starts_with(const ConstView& view, const ConstView& other) {
  return view.rank >= other.rank &&
         std::equal(other.shape.begin(), other.shape.begin() + other.rank, view.shape.begin());
}

bool same_shape(const ConstView& view, const ConstView& other) {
  return view.rank == other.rank && starts_with(view, other);
}

bool same_layout(const ConstView& a, const ConstView& b) {
  for (int axis = 0; axis < a.rank; ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

Grid grid_of(const ConstView& view, RowAxes axes) {
  Grid grid{1, 1, 1};
  for (int axis = 0; axis < view.rank; ++axis) {
    (axis < axes.begin ? grid.batches : (axis < axes.end ? grid.rows : grid.width)) *=
        view.shape[axis];
  }
  return grid;
}

std::optional<Elements> as_rows(const ConstView& view, RowAxes axes) {
  void* const data = const_cast<void*>(view.data);
  if (element_count(view) == 0) return Elements{data, view.dtype};
  const auto batch = merged_stride(view, 0, axes.begin, 0);
  const auto row = merged_stride(view, axes.begin, axes.end, grid_of(view, axes).width);
  if (!batch || !row || merged_stride(view, axes.end, view.rank, 1) != 1) return std::nullopt;
  return Elements{data, view.dtype, *batch, *row};
}

std::optional<Elements> as_repeating_rows(const ConstView& view, RowAxes axes) {
  if (merged_stride(view, axes.end, view.rank, 1) != 0) return std::nullopt;
  ConstView first_column = view;
  first_column.rank = axes.end;
  std::optional<Elements> rows = as_rows(first_column, axes);
  if (rows) rows->column_stride = 0;
  return rows;
}

bool is_dense(const ConstView& view) {
  std::int64_t expected = 1;
  for (const int axis : MovingAxes(view)) {
    if (view.strides[axis] != expected) return false;
    expected *= view.shape[axis];
  }
  return true;
}

bool overlaps_itself(const ConstView& view) {
  if (element_count(view) == 0) return false;
  std::int64_t covered = 1;
  for (const int axis : MovingAxes(view)) {
    if (std::abs(view.strides[axis]) < covered) return true;
    covered += (view.shape[axis] - 1) * std::abs(view.strides[axis]);
  }
  return false;
}

bool overlap(const ConstView& a, const ConstView& b) {
  if (element_count(a) == 0 || element_count(b) == 0) return false;
  const ByteSpan a_span = span_of(a);
  const ByteSpan b_span = span_of(b);
  if (a_span.first + a_span.size <= b_span.first || b_span.first + b_span.size <= a_span.first) {
    return false;
  }
  for (const ConstView* const view : {&a, &b}) {
    for (const int axis : MovingAxes(*view)) {
      const std::int64_t period = std::abs(byte_stride(*view, axis));
      if (period != 0 && interleave(a, b, period)) return false;
    }
  }
  return true;
}

std::optional<Collapsed> collapse(const ConstView& out, const ConstView& src, int dim) {
  Collapsed form;
  for (const int axis : MovingAxes(out)) {
    const std::int64_t out_stride = out.strides[axis];
    const std::int64_t src_stride = src.strides[axis];
    if (out_stride < 0) return std::nullopt;
    if (axis == dim) continue;
    if (out_stride == form.width && src_stride == form.width) {
      form.width *= out.shape[axis];
    } else if (form.batches == 1) {
      form = {form.width, out.shape[axis], out_stride, src_stride};
    } else if (out_stride == form.batches * form.out_batch_stride &&
               src_stride == form.batches * form.src_batch_stride) {
      form.batches *= out.shape[axis];
    } else {
      return std::nullopt;
    }
  }
  return form;
}

ConstView packed_like(const ConstView& view, int dim) {
  ConstView packed = view;
  std::int64_t stride = 1;
  for (int axis = view.rank - 1; axis >= 0; --axis) {
    if (axis == dim) continue;
    packed.strides[axis] = stride;
    stride *= view.shape[axis];
  }
  packed.strides[dim] = stride;
  return packed;
}

}  // namespace strew::detail
