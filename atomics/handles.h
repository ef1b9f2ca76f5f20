// Distinguishes a handle, whose copies share its elements, from an object that owns its elements.
#pragma once

#include "strew/atomics/standard.h"

// These declarations let this header be included before Eigen's, after them, or without them.
namespace Eigen {
template <class Derived, int Level>
class MapBase;
template <class Vector, int Size>
class VectorBlock;
template <class Plain, int Options, template <class> class MakePointer>
class TensorMap;
}  // namespace Eigen
// NOLINTEND(readability-identifier-naming)

namespace strew::detail {

// A span or a Kokkos view is recognised by two signs: data() returns a mutable pointer even on a
// const object, and the type is trivially copyable or reference-counted.
template <class T, class = void>
inline constexpr bool is_shallow = false;
template <class T>
inline constexpr bool is_shallow<T, std::void_t<decltype(std::declval<const T&>().data())>> =
    std::is_convertible_v<decltype(std::declval<const T&>().data()), void*>;

template <class T, class = void>
inline constexpr bool counts_references = false;
template <class T>
inline constexpr bool counts_references<T, std::void_t<decltype(&T::use_count)>> = true;

// An mdspan is recognised by its accessor type, and by a data_handle() that returns a reference.
template <class T, class = void>
inline constexpr bool is_mdspan = false;
template <class T>
inline constexpr bool is_mdspan<T, std::void_t<typename T::accessor_type::data_handle_type,
                                               decltype(std::declval<const T&>().data_handle())>> =
    std::is_same_v<decltype(std::declval<const T&>().data_handle()),
                   const typename T::accessor_type::data_handle_type&>;

// This matches only Eigen's own maps, blocks and references, because a class that derives from one
// may own its elements.
template <class T>
inline constexpr bool is_eigen_map = std::is_base_of_v<Eigen::MapBase<T, 0>, T>;
template <class Vector, int Size>
inline constexpr bool is_eigen_map<Eigen::VectorBlock<Vector, Size>> = true;
template <class Plain, int Options, template <class> class MakePointer>
inline constexpr bool is_eigen_map<Eigen::TensorMap<Plain, Options, MakePointer>> = true;

template <class T>
inline constexpr bool is_handle =
    std::is_pointer_v<T> || is_mdspan<T> || is_eigen_map<T> ||
    (is_shallow<T> && (std::is_trivially_copyable_v<T> || counts_references<T>));

}  // namespace strew::detail
