// How the layout of a user's array type is known: by its members, so that Strew's headers need none
// of Eigen's or Kokkos'.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

namespace strew::detail {

template <class Void, template <class> class Expression, class T>
inline constexpr bool is_well_formed = false;
template <template <class> class Expression, class T>
inline constexpr bool is_well_formed<std::void_t<Expression<T>>, Expression, T> = true;

template <template <class> class Expression, class T>
inline constexpr bool supports = is_well_formed<void, Expression, T>;

namespace member {

template <class T>
using Data = decltype(std::declval<T&>().data());
template <class T>
using RowStride = decltype(std::declval<T&>().rowStride());
template <class T>
using Dimensions = decltype(std::declval<T&>().dimensions(), T::NumIndices);
template <class T>
using Axes = decltype(std::declval<T&>().rank(), std::declval<T&>().extent(0U),
                      std::declval<T&>().stride(0U));
template <class T>
using IsAlwaysStrided = decltype(T::is_always_strided());
template <class T>
using Access = decltype(std::declval<T&>().accessor().access(std::declval<T&>().data_handle(), 0));
template <class T>
using Subscript = decltype(std::declval<T&>()[std::size_t{0}]);
template <class T>
using OneIndex = decltype(std::declval<T&>()(0));
template <class T>
using TwoIndices = decltype(std::declval<T&>()(0, 0));
template <class T>
using ThreeIndices = decltype(std::declval<T&>()(0, 0, 0));

}  // namespace member

// What points to an element: data(), or for an mdspan the address of what its accessor gives.
template <class T>
auto pointer_of(T& object, int) -> decltype(object.data());
template <class T>
auto pointer_of(T& object, long) -> std::remove_reference_t<member::Access<T>>*;

template <class Object>
using PointerOf = decltype(pointer_of(std::declval<Object&>(), 0));

// The address of an mdspan's first element, which its mapping need not put at offset 0.
template <class Span, std::size_t... Axes>
PointerOf<Span> first_element(Span& span, std::index_sequence<Axes...> /*axes*/) {
  static_assert(std::is_lvalue_reference_v<member::Access<Span>>,
                "an mdspan's accessor must give references to elements in memory");
  if (span.size() == 0) return nullptr;
  return &span.accessor().access(span.data_handle(), span.mapping()((0 * Axes)...));
}

// A class with a member of any of these names has more to its layout than data() and size(). Each
// name is ambiguous in a class that derives from both.
struct LayoutNames {
  int stride, strides, shape, sizes, extents, dimensions, dims, ndim, rank, rows, cols, columns,
      pitch, spacing;
};

struct NoNames {};

template <class T>
// NOLINTNEXTLINE(misc-multiple-inheritance): the ambiguity is the test.
struct WithLayoutNames : std::conditional_t<std::is_final_v<T>, NoNames, T>, LayoutNames {};

template <class T>
using UnambiguousLayoutNames =
    std::void_t<decltype(T::stride), decltype(T::strides), decltype(T::shape), decltype(T::sizes),
                decltype(T::extents), decltype(T::dimensions), decltype(T::dims), decltype(T::ndim),
                decltype(T::rank), decltype(T::rows), decltype(T::cols), decltype(T::columns),
                decltype(T::pitch), decltype(T::spacing)>;

// Whether nothing about T suggests more than one axis, or a layout that only T knows.
template <class T>
constexpr bool has_one_axis() {
  if constexpr (!supports<UnambiguousLayoutNames, WithLayoutNames<std::remove_cv_t<T>>> ||
                supports<member::TwoIndices, T> || supports<member::ThreeIndices, T>) {
    return false;
  } else if constexpr (supports<member::Subscript, T>) {
    return std::is_convertible_v<member::Subscript<T>, std::remove_pointer_t<PointerOf<T>>>;
  } else {
    return !supports<member::OneIndex, T>;
  }
}

// Whether [] tells where each element is.
template <class T>
constexpr bool has_addressable_elements() {
  if constexpr (supports<member::Subscript, T>) {
    return std::is_same_v<member::Subscript<T>, std::remove_pointer_t<PointerOf<T>>&>;
  } else {
    return false;
  }
}

}  // namespace strew::detail
