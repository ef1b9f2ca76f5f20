// Asking for memory before it is needed.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/cpu/machine.h"

namespace strew::detail::cpu {

// Into L2, which has room for more misses at once than L1.
inline void prefetch_bytes(const void* first, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes; i += kLineBytes)
    __builtin_prefetch(static_cast<const std::byte*>(first) + i, 0, 2);
}

}  // namespace strew::detail::cpu
