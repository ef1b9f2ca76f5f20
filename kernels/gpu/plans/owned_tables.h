// Sizes the kernel in owned/tables.h, in which each block owns a range of one batch's slots.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/tuning/limits.h"
#include "strew/kernels/gpu/tuning/properties.h"

namespace strew::detail::gpu {

// A table has no more cells than this, whatever the card's shared memory.
inline constexpr unsigned kMostOwnedCells = 1 << 15;

// An f32 sum keeps what it evicts in a log, and adds that back at the end. With this many updates
// or fewer, the log is short enough that its sums need no eviction of their own.
inline constexpr std::int64_t kMostLoggedUpdates = 1 << 19;

struct LoggedSum {
  std::uint32_t cell;
  float sum;
};

// The updates that a thread has in flight.
inline constexpr int kOwnedTableDepth = 8;

struct OwnedTablePlan {
  BlockShape block;
  unsigned shares;  // Of each batch's slots.
  unsigned slots_each;
  unsigned log_size;
  bool narrows_index;  // So many blocks read each entry that a copy in 32 bits pays.
};

// For a problem that has an epilogue. It depends only on the sizes.
bool suits_owned_tables(const Properties& device, const Problem& problem);

OwnedTablePlan plan_owned_tables(const Properties& device, const Problem& problem);

}  // namespace strew::detail::gpu
