// The arguments of ops: strided views of memory that the caller owns.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "strew/atomics/eigen.h"
#include "strew/atomics/extent.h"
#include "strew/atomics/vendor_types.h"
#include "strew/kernels/types/dtype.h"
#include "strew/kernels/types/rank.h"
#include "strew/ops/containers.h"

namespace strew {
namespace detail {

template <class Void>
struct BasicView {
  Void* data = nullptr;
  DType dtype = DType::f32;
  int rank = 0;
  std::array<std::int64_t, kMaxRank> shape{};
  std::array<std::int64_t, kMaxRank> strides{};  // In elements.

  BasicView() = default;

  template <class Other, std::enable_if_t<std::is_convertible_v<Other*, Void*>, int> = 0>
  BasicView(const BasicView<Other>& other)
      : data(other.data),
        dtype(other.dtype),
        rank(other.rank),
        shape(other.shape),
        strides(other.strides) {}

  // From an Eigen matrix, array, block, map or tensor, a Kokkos view, an mdspan, or a container.
  template <class Object,
            std::enable_if_t<std::is_convertible_v<PointerOf<Object>, Void*>, int> = 0>
  BasicView(Object&& object)
      : dtype(dtype_of<std::remove_pointer_t<PointerOf<Object>>>()), rank(1) {
    using Plain = std::remove_reference_t<Object>;
    if constexpr (supports<member::Data, Plain>) {
      data = object.data();
    } else {
      data = first_element(object, std::make_index_sequence<Plain::rank()>{});
    }
    if constexpr (supports<member::Dimensions, Plain>) {
      static_assert(Plain::NumIndices <= kMaxRank, "a view has at most kMaxRank axes");
      rank = Plain::NumIndices;
      for (int axis = 0; axis < rank; ++axis) shape[axis] = object.dimensions()[axis];
      constexpr int kEigenRowMajor = 1;
      set_packed_strides(static_cast<int>(Plain::Layout) == kEigenRowMajor);
    } else if constexpr (supports<member::Axes, Plain>) {
      read_axes(object);
    } else if constexpr (!supports<member::RowStride, Plain>) {
      read_line(object);
    } else if constexpr (Plain::IsVectorAtCompileTime != 0) {
      shape[0] = object.size();
      strides[0] = Plain::ColsAtCompileTime == 1 ? object.rowStride() : object.colStride();
    } else {
      rank = 2;
      shape = {object.rows(), object.cols()};
      strides = {object.rowStride(), object.colStride()};
    }
  }

  // Sets the strides of a layout with no gaps.
  void set_packed_strides(bool row_major = true) {
    std::uint64_t stride = 1;  // Unsigned: ops refuse a shape that overflows, but only later.
    for (int i = 0; i < rank; ++i) {
      const int axis = row_major ? rank - 1 - i : i;
      strides[axis] = static_cast<std::int64_t>(stride);
      stride *= shape[axis];
    }
  }

 private:
  // The rank may be known only at run time. Ops refuse one that is too high.
  template <class Object>
  void read_axes(Object& object) {
    if constexpr (supports<member::IsAlwaysStrided, Object>) {
      static_assert(Object::is_always_strided(),
                    "an mdspan's layout must have a stride for each axis");
    }
    rank = static_cast<int>(object.rank());
    for (int axis = 0; axis < rank && axis < kMaxRank; ++axis) {
      shape[axis] = static_cast<std::int64_t>(object.extent(static_cast<unsigned>(axis)));
      strides[axis] = static_cast<std::int64_t>(object.stride(static_cast<unsigned>(axis)));
    }
  }

  template <class Object>
  void read_line(Object& object) {
    static_assert(has_one_axis<Object>(),
                  "Strew cannot read this type's shape and strides: pass strew::view(pointer, "
                  "shape, strides)");
    const auto size = static_cast<std::size_t>(object.size());
    shape[0] = static_cast<std::int64_t>(size);
    strides[0] = 1;
    if constexpr (has_addressable_elements<Object>()) {
      if (size == 0) return;
      const auto at = [&](std::size_t i) {
        return &object[static_cast<decltype(object.size())>(i)];
      };
      data = at(0);
      if (size > 1) strides[0] = at(1) - at(0);
      // Elements that are unevenly spaced, as in a ring, make a view that ops refuse.
      if (at(size - 1) - at(0) != (shape[0] - 1) * strides[0]) rank = -1;
    }
  }
};

template <class T>
using ViewOf = BasicView<std::conditional_t<std::is_const_v<T>, const void, void>>;

}  // namespace detail

using View = detail::BasicView<void>;
using ConstView = detail::BasicView<const void>;

// A row-major view with no gaps, as in view(pointer, {rows, columns}).
template <class T, std::size_t Rank>
detail::ViewOf<T> view(T* data, const detail::Extent (&shape)[Rank]) {
  static_assert(Rank <= kMaxRank, "a view has at most kMaxRank axes");
  detail::ViewOf<T> result;
  result.data = data;
  result.dtype = dtype_of<T>();
  result.rank = Rank;
  for (std::size_t axis = 0; axis < Rank; ++axis) result.shape[axis] = shape[axis].value;
  result.set_packed_strides();
  return result;
}

// Strides count elements, and may be negative or, for an input, zero.
template <class T, std::size_t Rank>
detail::ViewOf<T> view(T* data, const detail::Extent (&shape)[Rank],
                       const detail::Extent (&strides)[Rank]) {
  detail::ViewOf<T> result = view(data, shape);
  for (std::size_t axis = 0; axis < Rank; ++axis) result.strides[axis] = strides[axis].value;
  return result;
}

}  // namespace strew
