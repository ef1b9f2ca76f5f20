// Recognises complex numbers without their headers: std's, libcu++'s, Thrust's and PyTorch's.
#pragma once

#include "strew/atomics/formats.h"
#include "strew/atomics/standard.h"
#include "strew/atomics/stored_as.h"

namespace strew::detail {

template <class T>
using RealPart = std::decay_t<decltype(std::declval<const T&>().real())>;
template <class T>
using ImaginaryPart = std::decay_t<decltype(std::declval<const T&>().imag())>;

// The two parts must fill the type. A pair of narrow floats must also be aligned as a whole,
// because it is updated as one word.
template <class T, class = void>
inline constexpr bool is_complex_number = false;
template <class T>
inline constexpr bool
    is_complex_number<T, std::enable_if_t<std::is_same_v<RealPart<T>, ImaginaryPart<T>>>> =
        is_float<Canonical<RealPart<T>>> && sizeof(T) == 2 * sizeof(RealPart<T>) &&
        (!is_narrow_float<Canonical<RealPart<T>>> || alignof(T) == sizeof(T));

}  // namespace strew::detail
