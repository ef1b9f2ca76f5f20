#pragma once

#include <cstdint>

#include "strew/atomics/annotations.h"

namespace strew::detail {

// Batches of rows whose elements are adjacent. Strides count elements.
template <class T>
struct Rows {
  T* data;
  std::int64_t batch_stride;
  std::int64_t row_stride;

  [[nodiscard]] STREW_INLINE T* row(std::int64_t batch, std::int64_t index) const {
    return data + batch * batch_stride + index * row_stride;
  }

  template <class U>
  [[nodiscard]] Rows<U> as() const {
    return {static_cast<U*>(data), batch_stride, row_stride};
  }
};

}  // namespace strew::detail
