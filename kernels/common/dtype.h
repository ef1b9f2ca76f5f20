// The element types of the ops, at run time and at compile time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "strew/atomics/formats.h"

namespace strew {

enum class DType : std::uint8_t { f64, f32, f16, bf16, f8e4m3, f8e5m2, i32, i64, i8, u8 };

namespace detail {

template <class T>
struct TypeEntry {
  using type = T;
  DType dtype;
  const char* name;
};

inline constexpr std::tuple kTypes{
    TypeEntry<double>{DType::f64, "f64"},       TypeEntry<float>{DType::f32, "f32"},
    TypeEntry<f16>{DType::f16, "f16"},          TypeEntry<bf16>{DType::bf16, "bf16"},
    TypeEntry<f8e4m3>{DType::f8e4m3, "f8e4m3"}, TypeEntry<f8e5m2>{DType::f8e5m2, "f8e5m2"},
    TypeEntry<std::int32_t>{DType::i32, "i32"}, TypeEntry<std::int64_t>{DType::i64, "i64"},
    TypeEntry<std::int8_t>{DType::i8, "i8"},    TypeEntry<std::uint8_t>{DType::u8, "u8"},
};

template <class T, class Entries = decltype(kTypes)>
inline constexpr bool has_dtype = false;
template <class T, class... Types>
inline constexpr bool has_dtype<T, const std::tuple<TypeEntry<Types>...>> =
    (std::is_same_v<Canonical<T>, Types> || ...);

// Whether a scatter can reduce T. The other types are histogram samples only.
template <class T>
inline constexpr bool is_value_type = !std::is_integral_v<T> || sizeof(T) >= 4;

template <class Entry>
using TypeOf = typename Entry::type;

// Calls visit(entry) for the entry of `dtype`; TypeOf<decltype(entry)> is its C++ type.
template <class Visit>
constexpr void visit_dtype(DType dtype, Visit visit) {
  std::apply([&](auto... entries) { ((entries.dtype == dtype ? visit(entries) : void()), ...); },
             kTypes);
}

}  // namespace detail

template <class T>
constexpr DType dtype_of() {
  static_assert(detail::has_dtype<T>, "Strew's ops have no dtype for this element type");
  return std::get<detail::TypeEntry<detail::Canonical<T>>>(detail::kTypes).dtype;
}

// In bytes; 0 for a value that names no dtype.
constexpr std::size_t size_of(DType dtype) {
  std::size_t size = 0;
  detail::visit_dtype(dtype, [&](auto entry) { size = sizeof(detail::TypeOf<decltype(entry)>); });
  return size;
}

constexpr const char* name_of(DType dtype) {
  const char* name = "unknown";
  detail::visit_dtype(dtype, [&](auto entry) { name = entry.name; });
  return name;
}

}  // namespace strew
