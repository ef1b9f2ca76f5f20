// What the strategies know about the CPU that they run on.
#pragma once

#include <cstdint>

#include "strew/kernels/types/executor.h"

namespace strew::detail::cpu {

inline constexpr std::int64_t kLineBytes = 64;

struct Machine {
  Executor& executor;
  std::int64_t cache_bytes;  // The largest cache that a core has to itself.
};

}  // namespace strew::detail::cpu
