// The element types of the ops, at run time and at compile time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "strew/atomics/annotations.h"
#include "strew/atomics/formats.h"

namespace strew {

enum class DType : std::uint8_t {
  f64,
  f32,
  f16,
  bf16,
  f8e4m3,
  f8e5m2,
  i32,
  i64,
  i8,
  u8,
  i16,
  u16,
  boolean,
  f8e4m3fnuz,
  f8e5m2fnuz,
  c64,   // Two f32.
  c128,  // Two f64.
  u32,
  u64,
};

constexpr const char* name_of(DType dtype) {
  constexpr const char* kNames[] = {
      "f64", "f32", "f16",  "bf16",       "f8e4m3",     "f8e5m2", "i32",  "i64", "i8", "u8",
      "i16", "u16", "bool", "f8e4m3fnuz", "f8e5m2fnuz", "c64",    "c128", "u32", "u64"};
  return dtype <= DType::u64 ? kNames[static_cast<int>(dtype)] : "unknown";
}

namespace detail {

template <class T, DType D>
struct TypeEntry {
  using type = T;
  static constexpr DType kDtype = D;
};

template <class... Entries>
struct TypeList {
  template <class T>
  static constexpr bool kHas = (std::is_same_v<T, typename Entries::type> || ...);

  template <class T>
  static constexpr auto kDtypeOf = static_cast<DType>(
      ((std::is_same_v<T, typename Entries::type> ? static_cast<int>(Entries::kDtype) : 0) + ...));

  // Most visitors are for the host alone, and never reach a kernel.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
  template <class Visit>
  STREW_INLINE static constexpr void visit(DType dtype, Visit& visit) {
    static_cast<void>(((dtype == Entries::kDtype && (visit(Entries{}), true)) || ...));
  }
};

// Complex numbers are not here: ops/ turns them into pairs of reals.
using RealTypes =
    TypeList<TypeEntry<float, DType::f32>, TypeEntry<std::int64_t, DType::i64>,
             TypeEntry<std::int32_t, DType::i32>, TypeEntry<double, DType::f64>,
             TypeEntry<bf16, DType::bf16>, TypeEntry<f16, DType::f16>,
             TypeEntry<f8e4m3, DType::f8e4m3>, TypeEntry<f8e5m2, DType::f8e5m2>,
             TypeEntry<f8e4m3fnuz, DType::f8e4m3fnuz>, TypeEntry<f8e5m2fnuz, DType::f8e5m2fnuz>,
             TypeEntry<std::int8_t, DType::i8>, TypeEntry<std::uint8_t, DType::u8>,
             TypeEntry<std::int16_t, DType::i16>, TypeEntry<std::uint16_t, DType::u16>,
             TypeEntry<std::uint32_t, DType::u32>, TypeEntry<std::uint64_t, DType::u64>,
             TypeEntry<bool, DType::boolean>>;

// Whether the strategies are compiled for T. The other types are widened first.
template <class T>
inline constexpr bool is_value_type =
    std::is_integral_v<T> ? sizeof(T) >= 4 && std::is_signed_v<T>
                          : !std::is_same_v<T, f8e4m3fnuz> && !std::is_same_v<T, f8e5m2fnuz>;

template <class Entry>
using TypeOf = typename Entry::type;

// Calls visit(entry) for the entry of a real `dtype`; TypeOf<decltype(entry)> is its C++ type.
template <class Visit>
STREW_INLINE constexpr void visit_dtype(DType dtype, Visit visit) {
  RealTypes::visit(dtype, visit);
}

constexpr bool is_complex(DType dtype) { return dtype == DType::c64 || dtype == DType::c128; }

constexpr bool is_integer(DType dtype) {
  bool integer = false;
  visit_dtype(dtype, [&](auto entry) { integer = std::is_integral_v<TypeOf<decltype(entry)>>; });
  return integer;
}

constexpr bool is_real_float(DType dtype) { return !is_integer(dtype) && !is_complex(dtype); }

// Whether it is f32 or a narrower float.
constexpr bool fits_f32(DType dtype) { return is_real_float(dtype) && dtype != DType::f64; }

constexpr bool has_strategies(DType dtype) {
  bool has = false;
  visit_dtype(dtype, [&](auto entry) { has = is_value_type<TypeOf<decltype(entry)>>; });
  return has;
}

// The type of the parts of std::complex or its like, or void.
template <class T>
auto part_of(T* number) -> std::decay_t<decltype(number->imag())>;
void part_of(const void*);

}  // namespace detail

template <class T>
constexpr DType dtype_of() {
  using Part = decltype(detail::part_of(std::declval<T*>()));
  if constexpr (std::is_same_v<Part, float> || std::is_same_v<Part, double>) {
    return std::is_same_v<Part, float> ? DType::c64 : DType::c128;
  } else {
    static_assert(detail::RealTypes::kHas<detail::Canonical<T>>,
                  "Strew's ops have no dtype for this element type");
    return detail::RealTypes::kDtypeOf<detail::Canonical<T>>;
  }
}

// In bytes; 0 for a value that names no dtype.
STREW_INLINE constexpr std::size_t size_of(DType dtype) {
  std::size_t size = dtype == DType::c64 ? 8 : (dtype == DType::c128 ? 16 : 0);
  detail::visit_dtype(dtype, [&](auto entry) { size = sizeof(detail::TypeOf<decltype(entry)>); });
  return size;
}

}  // namespace strew
