// Which dtypes a reduction may write its result in.
#pragma once

#include <type_traits>

#include "strew/kernels/types/dtype.h"

namespace strew::detail {

constexpr bool is_unsigned(DType dtype) {
  bool result = false;
  visit_dtype(dtype, [&](auto entry) { result = std::is_unsigned_v<TypeOf<decltype(entry)>>; });
  return result;
}

// Whether `out` is `src` itself, a wider float or complex type, or an integer type that has every
// value of `src`.
constexpr bool widens_to(DType src, DType out) {
  if (is_integer(src) != is_integer(out) || is_complex(src) != is_complex(out)) return false;
  if (src == out || src == DType::boolean) return true;
  return size_of(out) > size_of(src) && (is_unsigned(src) || !is_unsigned(out));
}

}  // namespace strew::detail
