// Lets the atomics take Eigen's 16-bit floats. It may be included before or after Eigen's headers.
#pragma once

#include "strew/atomics/formats.h"
#include "strew/atomics/stored_as.h"

namespace Eigen {
struct half;
struct bfloat16;
}  // namespace Eigen

namespace strew {

template <>
struct StoredAs<Eigen::half> {
  using type = f16;
};

template <>
struct StoredAs<Eigen::bfloat16> {
  using type = bf16;
};

}  // namespace strew
