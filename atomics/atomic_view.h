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

template <class Object, auto... Options>
class AtomicView {
 public:
  STREW_INLINE explicit AtomicView(Object object) : held_{static_cast<Object&&>(object)} {}

  // Where the object has only one of () and [], either may be used.
  template <class... Indices>
  STREW_INLINE auto operator()(Indices... indices) const {
    if constexpr (is_callable<void, Object, Indices...>) {
      return wrap(object()(indices...));
    } else {
      return subscript(indices...);
    }
  }

  template <class Index>
  STREW_INLINE auto operator[](Index index) const {
    return (*this)(index);
  }

 private:
  // As with a const pointer, the elements of a const view can still change.
  [[nodiscard]] STREW_INLINE Object& object() const { return held_.object; }

  template <class First, class... Rest>
  STREW_INLINE auto subscript(First first, Rest... rest) const {
    if constexpr (sizeof...(Rest) == 0) {
      return wrap(object()[first]);
    } else {
      return wrap(object()[first])(rest...);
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

// Views anything whose () or [] returns a reference: a pointer, an Eigen object or a Kokkos view.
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
