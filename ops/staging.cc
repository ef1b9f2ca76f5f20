#include "strew/ops/staging.h"

#include "strew/ops/layout.h"

namespace strew::detail {
namespace {

StridedCopy copy_between(const ConstView& from, const ConstView& to) {
  StridedCopy copy{from.data,           const_cast<void*>(to.data),
                   size_of(from.dtype), element_count(from),
                   from.rank,           {}};
  for (int axis = 0; axis < from.rank; ++axis) {
    copy.axes[axis] = {from.shape[axis], from.strides[axis], to.strides[axis]};
  }
  return copy;
}

bool same_layout(const ConstView& a, const ConstView& b) {
  for (int axis = 0; axis < a.rank; ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

}  // namespace

ConstView Staging::packed_input(const ConstView& view, int dim) {
  ConstView packed = packed_like(view, dim);
  if (element_count(view) == 0 || same_layout(view, packed)) return packed;
  packed.data = arena_.take(element_count(view), size_of(view.dtype));
  if (!arena_.measuring() && !fault_) fault_ = backend_.copy(copy_between(view, packed));
  return packed;
}

View Staging::packed_output(const View& view, int dim) {
  const ConstView packed = packed_input(view, dim);
  if (packed.data != view.data) write_back_ = copy_between(packed, view);
  View result = view;
  result.data = const_cast<void*>(packed.data);
  result.strides = packed.strides;
  return result;
}

IndexMap Staging::index_map(const ConstView& index, Bounds bounds) {
  return {packed_input(index).data, index.dtype == DType::i64, bounds};
}

Fault Staging::write_back() const { return write_back_ ? backend_.copy(*write_back_) : Fault{}; }

}  // namespace strew::detail
