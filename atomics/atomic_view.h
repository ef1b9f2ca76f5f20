// Makes each element of an array, matrix, tensor or view an atomic_ref.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/atomic_ref.h"
#include "strew/atomics/extent.h"
#include "strew/atomics/handles.h"
#include "strew/atomics/standard.h"

namespace strew {
namespace detail {

template <class T, std::size_t Rank>
struct StridedElements {
  T* data;
  std::int64_t strides[Rank];

  template <class... Indices>
  STREW_INLINE T& operator()(Indices... indices) const {
    static_assert(sizeof...(Indices) == Rank, "a strided view takes one index for each axis");
    std::int64_t offset = 0;
    std::size_t axis = 0;
    ((offset += static_cast<std::int64_t>(indices) * strides[axis++]), ...);
    return data[offset];
  }
};

// The view stores a handle or a temporary by value, so that it can be passed to a kernel. It stores
// a reference to any other object.
template <class Argument, class Decayed = std::decay_t<Argument>>
using Held = std::conditional_t<is_handle<Decayed> || !std::is_lvalue_reference_v<Argument>,
                                Decayed, Argument>;

template <class Void, class Object, class... Indices>
inline constexpr bool is_callable = false;
template <class Object, class... Indices>
inline constexpr bool is_callable<
    decltype(void(std::declval<Object&>()(std::declval<Indices>()...))), Object, Indices...> = true;

// Whether a subscript's result is a handle to more elements, and not a reference or a proxy.
template <class Result, class = void>
inline constexpr bool is_row_handle = false;
template <class Result>
inline constexpr bool is_row_handle<Result, std::enable_if_t<std::is_class_v<Result>>> =
    is_handle<std::remove_cv_t<Result>>;

// One row of a handle whose [] returns a smaller handle, as PyTorch's accessors do. That result may
// point into the handle itself, so this holds the handle and indexes it again at each access.
template <class Handle, class Index>
struct RowOfHandle {
  Handle handle;
  Index row;

  template <class Column>
  STREW_INLINE decltype(auto) operator[](Column column) {
    return handle[row][column];
  }
};

template <class Object, auto... Options>
class AtomicView {
 public:
  STREW_INLINE explicit AtomicView(Object object) : held_{static_cast<Object&&>(object)} {}

  // Where the object has only one of () and [], either may be used.
  template <class... Indices>
  STREW_INLINE auto operator()(Indices... indices) const {
    if constexpr (is_callable<void, Object, Indices...>) {
      return wrap(object()(indices...));
    } else if constexpr (is_mdspan<Object>) {
      // The standard's mdspan has no (), and its [] with many indices needs C++23.
      static_assert(sizeof...(Indices) == Object::rank(),
                    "an mdspan takes one index for each axis");
      const auto offset = static_cast<std::size_t>(object().mapping()(indices...));
      return wrap(object().accessor().access(object().data_handle(), offset));
    } else {
      return subscript(indices...);
    }
  }

#ifdef __cpp_multidimensional_subscript
  template <class... Indices>
  STREW_INLINE auto operator[](Indices... indices) const {
    return (*this)(indices...);
  }
#else
  template <class Index>
  STREW_INLINE auto operator[](Index index) const {
    return (*this)(index);
  }
#endif

 private:
  // As with a const pointer, the elements of a const view can still change.
  [[nodiscard]] STREW_INLINE Object& object() const { return held_.object; }

  template <class First, class... Rest>
  STREW_INLINE auto subscript(First first, Rest... rest) const {
    if constexpr (sizeof...(Rest) == 0) {
      return at(first);
    } else {
      return at(first)(rest...);
    }
  }

  template <class Index>
  [[nodiscard]] STREW_INLINE auto at(Index index) const {
    using Result = decltype(object()[index]);
    if constexpr (is_row_handle<Result>) {
      using Row = RowOfHandle<Object, Index>;
      return AtomicView<Row, Options...>(Row{object(), index});
    } else {
      return wrap(object()[index]);
    }
  }

  template <class Element>
  STREW_INLINE static auto wrap(Element&& element) {
    static_assert(std::is_lvalue_reference_v<Element>,
                  "atomic_view needs an object whose () or [] gives a reference to an element");
    using T = std::remove_reference_t<Element>;
    if constexpr (std::is_array_v<T> || std::is_pointer_v<T>) {
      return AtomicView<std::decay_t<T>, Options...>(element);
    } else {
      return atomic_ref<T, Options...>(element);
    }
  }

  struct Holder {
    Object object;
  };
  mutable Holder held_;
};

}  // namespace detail

// Views anything whose () or [] returns a reference: a pointer, an Eigen object, a Kokkos view, an
// mdspan or a PyTorch accessor.
template <auto... Options, class Object>
STREW_INLINE auto atomic_view(Object&& object) {
  return detail::AtomicView<detail::Held<Object>, Options...>(static_cast<Object&&>(object));
}

// Views strided memory, as in atomic_view(pointer, {rows, columns}, {1, rows}). Strides are in
// elements. Indices are not checked against the shape.
template <auto... Options, class T, std::size_t Rank>
STREW_INLINE auto atomic_view(T* data, const detail::Extent (& /*shape*/)[Rank],
                              const detail::Extent (&strides)[Rank]) {
  detail::StridedElements<T, Rank> elements{data, {}};
  for (std::size_t axis = 0; axis < Rank; ++axis) elements.strides[axis] = strides[axis].value;
  return detail::AtomicView<decltype(elements), Options...>(elements);
}

// Views contiguous row-major memory.
template <auto... Options, class T, std::size_t Rank>
STREW_INLINE auto atomic_view(T* data, const detail::Extent (&shape)[Rank]) {
  detail::StridedElements<T, Rank> elements{data, {}};
  std::int64_t stride = 1;
  for (std::size_t axis = Rank; axis-- > 0; stride *= shape[axis].value) {
    elements.strides[axis] = stride;
  }
  return detail::AtomicView<decltype(elements), Options...>(elements);
}

}  // namespace strew
