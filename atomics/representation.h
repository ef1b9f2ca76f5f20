// Converts a user's types and operands to Strew's own scalars and packs, with a clear compile error
// for those that are not supported.
#pragma once

#include "strew/atomics/annotations.h"
#include "strew/atomics/bits.h"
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
    (alignof(V) >= sizeof(V) || alignof(V) >= kVectorBytes);

// `Lane` is the user's scalar type, and `Value` is what Strew computes on.
template <class T, bool = is_vector<T>>
struct Representation {
  static_assert(
      is_scalar<T>,
      "Strew's atomics take integers of up to 64 bits, bool, float, double, the narrow "
      "floats, and aligned vectors of 2 or 4 of those; Eigen's types need "
      "strew/atomics/eigen.h, PyTorch's strew/atomics/torch.h, and your own strew::StoredAs");
  static_assert(sizeof(T) == sizeof(Stored<T>) && alignof(T) >= alignof(Stored<T>),
                "strew::StoredAs<T> must name a type with the size and alignment of T");
  using Lane = T;
  using Value = Stored<T>;
};

template <class T>
struct Representation<T, true> {
  using Lane = typename LaneType<T>::type;
  using Value = Pack<Stored<Lane>, sizeof(T) / sizeof(Lane)>;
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

template <class Op, class Lane>
STREW_INLINE constexpr void check_operation() {
  constexpr bool kBits = std::is_base_of_v<op::OnBits, Op>;
  constexpr bool kAnything = std::is_base_of_v<op::OnAnything, Op>;
  static_assert(
      kAnything || std::is_base_of_v<op::OnNumbers, Op> || std::is_integral_v<Canonical<Lane>>,
      "atomic mod, and, or, xor and shifts need an integer type");
  static_assert(kAnything || kBits || !std::is_same_v<Canonical<Lane>, bool>,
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

// A scalar operand goes to every lane of a vector.
template <class T, class Operand>
STREW_INLINE ValueOf<T> to_value(Operand operand) {
  using Plain = std::remove_cv_t<T>;
  if constexpr (ref_operators::is_enabled<Operand>) {
    return to_value<T>(operand.load());
  } else if constexpr (!is_pack<ValueOf<T>>) {
    return to_scalar<Plain>(operand);
  } else if constexpr (is_scalar<Operand>) {
    return ValueOf<T>::filled(to_scalar<LaneOf<T>>(operand));
  } else {
    static_assert(std::is_convertible_v<Operand, Plain>,
                  "the operand of a vector atomic must be a scalar or a vector of the same type");
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it may be a conversion.
    const Plain vector = operand;
    return detail::bit_cast<ValueOf<T>>(vector);
  }
}

}  // namespace strew::detail
