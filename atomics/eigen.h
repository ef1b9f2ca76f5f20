// Lets the atomics take Eigen's 16-bit floats. It may be included before or after Eigen's headers.
#pragma once

#include "strew/atomics/formats.h"

namespace Eigen {
struct half;
struct bfloat16;
}  // namespace Eigen

namespace strew::detail {

template <>
struct CanonicalType<Eigen::half> {
  using type = f16;
};

template <>
struct CanonicalType<Eigen::bfloat16> {
  using type = bf16;
};

}  // namespace strew::detail
