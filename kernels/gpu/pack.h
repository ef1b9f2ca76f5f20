// A few elements that move to and from memory in one instruction.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/problem.h"

namespace strew::detail::gpu {

inline constexpr std::size_t kVectorBytes = 16;

template <class T, int N>
struct alignas(N * sizeof(T) < kVectorBytes ? N * sizeof(T) : kVectorBytes) Pack {
  T at[N];

  __device__ static Pack filled(T value) {
    Pack pack;
    for (T& element : pack.at) element = value;
    return pack;
  }

  template <class U>
  [[nodiscard]] __device__ Pack<U, N> as() const {
    Pack<U, N> result;
    for (int i = 0; i < N; ++i) result.at[i] = U(at[i]);
    return result;
  }
};

// Whether every row divides into aligned packs of N.
template <int N, class T>
bool holds_packs(const Rows<T>& rows, std::int64_t width) {
  return reinterpret_cast<std::uintptr_t>(rows.data) % alignof(Pack<T, N>) == 0 && width % N == 0 &&
         rows.row_stride % N == 0 && rows.batch_stride % N == 0;
}

}  // namespace strew::detail::gpu
