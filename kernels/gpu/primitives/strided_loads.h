// Loads several elements of a dtype that is known only at run time.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/kernels/gpu/runtime/vendor.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail::gpu {

// Loads the rows from `first` on that are a block's size apart, and lie within `left` of it. The
// rest get `otherwise`. One branch on the dtype surrounds all the loads, so they are in flight
// together.
template <class Number, int N>
__device__ void load_block_strided(const Elements& column, Place first, int left, Number otherwise,
                                   Number (&numbers)[N]) {
  visit_dtype(column.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    // A float Number is asked for only if it holds the dtype.
    if constexpr (sizeof(Number) == 8 || std::is_same_v<Wide<T>, float>) {
      const Stored* next = &column.get<Stored>(first);
      const std::int64_t step = blockDim.x * column.row_stride;
      const auto load = [&](auto is_inside) {
#pragma unroll
        for (int i = 0; i < N; ++i, next += step) {
          // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8_t is a number here.
          numbers[i] = is_inside(i) ? static_cast<Number>(static_cast<Wide<T>>(*next)) : otherwise;
        }
      };
      const auto is_inside = [&](int i) { return i * static_cast<int>(blockDim.x) < left; };
      // Only the last tile pays for a test of each row.
      is_inside(N - 1) ? load([](int /*i*/) { return true; }) : load(is_inside);
    }
  });
}

}  // namespace strew::detail::gpu
