// Software prefetching.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "strew/kernels/cpu/primitives/machine.h"

namespace strew::detail::cpu {

// L2 has room for more misses at once than L1.
enum class Into : std::uint8_t { l2 = 2, l1 = 3 };

template <Into Cache = Into::l1, bool ForWriting = false>
void prefetch(const void* address) {
  __builtin_prefetch(address, ForWriting, static_cast<int>(Cache));
  // GCC holds that a function which only prefetches has no effect, and deletes the calls to it.
  asm volatile("" :);
}

// How many bytes ahead of its reader a packed array is prefetched.
inline constexpr std::int64_t kStreamAhead = 2048;

// The address may lie past the array.
inline void prefetch_at(const void* base, std::int64_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  prefetch(reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(base) + offset));
}

inline void prefetch_bytes(const void* first, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes; i += kLineBytes)
    prefetch<Into::l2>(static_cast<const std::byte*>(first) + i);
}

// Prefetches the start of a row, which may be misaligned. The hardware takes over in a long row.
inline void prefetch_row(const void* row, std::int64_t bytes) {
  const auto* const first = static_cast<const std::byte*>(row);
  bytes = std::min(bytes, 8 * kLineBytes);
  for (std::int64_t i = 0; i < bytes; i += kLineBytes) prefetch(first + i);
  prefetch(first + bytes - 1);
}

// How many updates ahead to call prefetch_row.
inline std::int64_t rows_ahead(std::int64_t row_bytes) {
  return row_bytes <= 2 * kLineBytes ? 16 : 8;
}

}  // namespace strew::detail::cpu
