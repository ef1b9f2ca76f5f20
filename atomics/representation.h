// Converts a user's types and operands to Strew's own scalars and packs, with a clear compile error
// for those that are not supported.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
#include "strew/atomics/complex.h"
#include "strew/atomics/formats.h"
#include "strew/atomics/operations.h"
#include "strew/atomics/pack.h"
#include "strew/atomics/ref_operators.h"
#include "strew/atomics/standard.h"
#include "strew/atomics/vendor_types.h"

namespace strew::detail {

template <class T>
inline constexpr bool is_scalar =
    is_float<Canonical<T>> || (std::is_integral_v<Canonical<T>> && sizeof(T) <= 8);
template <>
inline constexpr bool is_scalar<void> = false;

// A bool is a byte that holds 0 or 1.
template <class Scalar>
using Stored =
    std::conditional_t<std::is_same_v<Canonical<Scalar>, bool>, std::uint8_t, Canonical<Scalar>>;

template <class V, class Lane = typename LaneType<V>::type, bool = is_scalar<Lane>>
inline constexpr bool is_vector = false;
template <class V, class Lane>
inline constexpr bool is_vector<V, Lane, true> =
    (sizeof(V) == 2 * sizeof(Lane) || sizeof(V) == 4 * sizeof(Lane)) &&
    (alignof(V) >= sizeof(V) || alignof(V) >= kVectorBytes) && !is_complex_number<V>;

// A struct that has no arithmetic, and that one instruction can move.
template <class T>
inline constexpr bool is_small_struct =
    (std::is_class_v<T> || std::is_union_v<T>) && std::is_trivially_copyable_v<T> &&
    sizeof(T) <= 8 && alignof(T) == sizeof(T) && !is_scalar<T> && !is_vector<T> &&
    !is_complex_number<T>;

// The bits of such a struct. It is not an integer, so that no arithmetic can reach it by mistake.
template <class Word>
struct StructBits {
  Word word;
};

// `Lane` is the user's scalar type, and `Value` is what Strew computes on.
template <class T, class = void>
struct Representation {
  static_assert(is_scalar<T>,
                "Strew's atomics take integers of up to 64 bits, bool, floats, complex numbers, "
                "aligned vectors of 2 or 4 lanes, and trivially copyable structs of up to 8 bytes "
                "that are aligned to their size; strew::StoredAs admits another scalar type");
  static_assert(sizeof(T) == sizeof(Stored<T>) && alignof(T) >= alignof(Stored<T>),
                "strew::StoredAs<T> must name a type with the size and alignment of T");
  using Lane = T;
  using Value = Stored<T>;
};

template <class T>
struct Representation<T, std::enable_if_t<is_vector<T>>> {
  using Lane = typename LaneType<T>::type;
  using Value = Pack<Stored<Lane>, sizeof(T) / sizeof(Lane)>;
};

template <class T>
struct Representation<T, std::enable_if_t<is_complex_number<T>>> {
  using Lane = RealPart<T>;
  using Value = std::conditional_t<alignof(T) == sizeof(T), Pack<Stored<Lane>, 2>,
                                   UnalignedPair<Stored<Lane>>>;
};

template <class T>
struct Representation<T, std::enable_if_t<is_small_struct<T>>> {
  using Lane = T;
  using Value = StructBits<Bits<T>>;
};

template <class T>
using LaneOf = typename Representation<std::remove_cv_t<T>>::Lane;

template <class T>
using ValueOf = typename Representation<std::remove_cv_t<T>>::Value;

template <class T>
STREW_INLINE ValueOf<T>* for_reading(T* address) {
  return reinterpret_cast<ValueOf<T>*>(const_cast<std::remove_cv_t<T>*>(address));
}

template <class T>
STREW_INLINE ValueOf<T>* for_writing(T* address) {
  static_assert(!std::is_const_v<T>, "an atomic update needs a pointer to non-const");
  return for_reading(address);
}

template <class Op, class T>
STREW_INLINE constexpr void check_operation() {
  using Lane = Canonical<LaneOf<T>>;
  static_assert(!is_small_struct<std::remove_cv_t<T>>,
                "a struct has no atomic arithmetic: use atomic_fetch_update. If it is a number, "
                "include strew/atomics/eigen.h or strew/atomics/torch.h, or specialise "
                "strew::StoredAs");
  static_assert(!is_complex_number<std::remove_cv_t<T>> || is_one_of<Op, op::Add, op::Sub>,
                "the atomic arithmetic of complex numbers is add and sub: use atomic_fetch_update");
  constexpr bool kBits = std::is_base_of_v<op::OnBits, Op>;
  constexpr bool kAnything = std::is_base_of_v<op::OnAnything, Op>;
  static_assert(kAnything || std::is_base_of_v<op::OnNumbers, Op> || std::is_integral_v<Lane>,
                "atomic mod, and, or, xor and shifts need an integer type");
  static_assert(kAnything || kBits || !std::is_same_v<Lane, bool>,
                "bool has no atomic arithmetic: use and, or, xor, min or max");
}

// Strew does the conversion, because a vendor's may round twice or saturate.
template <class Lane, class Operand>
STREW_INLINE Stored<Lane> to_scalar(Operand operand) {
  using To = Canonical<Lane>;
  using From = Canonical<Operand>;
  if constexpr (std::is_same_v<To, From>) {
    return detail::bit_cast<Stored<Lane>>(operand);
  } else if constexpr (is_narrow_float<From>) {
    return to_scalar<Lane>(static_cast<float>(detail::bit_cast<From>(operand)));
  } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, double>) {
    return to_f64(detail::bit_cast<From>(operand));
  } else if constexpr (std::is_same_v<From, double> && std::is_same_v<To, float>) {
    return to_f32(detail::bit_cast<From>(operand));
  } else if constexpr (is_scalar<Operand>) {
    return static_cast<To>(detail::bit_cast<From>(operand));
  } else {
    using Through = std::conditional_t<is_narrow_float<To>, double, To>;
    static_assert(std::is_enum_v<Operand> || std::is_constructible_v<Through, Operand>,
                  "the operand of an atomic must convert to the type that the pointer points to");
    return static_cast<To>(static_cast<Through>(operand));
  }
}

// A scalar operand goes to every lane of a vector, and to the real part of a complex number.
template <class T, class Operand>
STREW_INLINE ValueOf<T> to_value(Operand operand) {
  using Plain = std::remove_cv_t<T>;
  if constexpr (ref_operators::is_enabled<Operand>) {
    return to_value<T>(operand.load());
  } else if constexpr (is_scalar<Plain>) {
    return to_scalar<Plain>(operand);
  } else if constexpr (is_complex_number<Plain> && is_complex_number<Operand>) {
    const auto parts = detail::bit_cast<ValueOf<Operand>>(operand);
    return {{to_scalar<LaneOf<T>>(parts.at[0]), to_scalar<LaneOf<T>>(parts.at[1])}};
  } else if constexpr (is_complex_number<Plain> && is_scalar<Operand>) {
    return {{to_scalar<LaneOf<T>>(operand), Stored<LaneOf<T>>{}}};
  } else if constexpr (is_vector<Plain> && is_scalar<Operand>) {
    return ValueOf<T>::filled(to_scalar<LaneOf<T>>(operand));
  } else {
    static_assert(!is_vector<Plain> || std::is_convertible_v<Operand, Plain>,
                  "the operand of a vector atomic must be a scalar or a vector of the same type");
    static_assert(is_vector<Plain> || std::is_convertible_v<Operand, Plain>,
                  "the operand of an atomic must convert to the type that the pointer points to");
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it may be a conversion.
    const Plain whole = operand;
    return detail::bit_cast<ValueOf<T>>(whole);
  }
}

}  // namespace strew::detail
