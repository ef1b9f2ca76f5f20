// Transposes between a few arrays and rows that have an element from each of them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace strew::detail::cpu {

// A row has 8 elements of 4 bytes, or 4 elements of 8 bytes.
inline constexpr std::int64_t kInterleavedBytes = 32;
inline constexpr std::int64_t kMostInterleaved = 256;

template <class Void>
using Arrays = std::array<Void*, kInterleavedBytes / 4>;

// These take up to kMostInterleaved rows. The first also prefetches further along each array.
void interleave(const Arrays<const void>& arrays, std::size_t element_size, std::int64_t count,
                void* rows);
void deinterleave(const void* rows, std::size_t element_size, std::int64_t count,
                  const Arrays<void>& arrays);

}  // namespace strew::detail::cpu
