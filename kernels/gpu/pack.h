// Whether rows can be read and written as packs.
#pragma once

#include <cstdint>

#include "strew/atomics/pack.h"
#include "strew/kernels/common/problem.h"

namespace strew::detail::gpu {

// Whether every row divides into aligned packs of N.
template <int N, class T>
bool holds_packs(const Rows<T>& rows, std::int64_t width) {
  return reinterpret_cast<std::uintptr_t>(rows.data) % alignof(Pack<T, N>) == 0 && width % N == 0 &&
         rows.row_stride % N == 0 && rows.batch_stride % N == 0;
}

}  // namespace strew::detail::gpu
