// The trait that lets the atomics take a scalar type of your own.
//
//   template <>
//   struct strew::StoredAs<MyHalf> {
//     using type = strew::f16;
//   };
#pragma once

#include "strew/atomics/bits.h"
#include "strew/atomics/standard.h"

namespace strew {

// `type` is the integer, float or narrow format that has the same bits as T. Strew computes on that
// type, and uses none of T's own arithmetic. The second parameter is for std::enable_if_t.
template <class T, class = void>
struct StoredAs {
  using type = T;
};

namespace detail {

// Integers go by size and sign, so that `long` and `long long` share one implementation.
template <class T, class = void>
struct FixedWidth {
  using type = T;
};

template <class T>
struct FixedWidth<
    T, std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8>> {
  using type = std::conditional_t<std::is_signed_v<T>, std::make_signed_t<Bits<T>>, Bits<T>>;
};

// Strew's own type with the same representation as T.
template <class T>
using Canonical = typename FixedWidth<typename StoredAs<std::remove_cv_t<T>>::type>::type;

}  // namespace detail
}  // namespace strew
