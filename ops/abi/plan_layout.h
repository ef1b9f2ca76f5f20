// A plan's memory: a header, the updates grouped by slot, and then the slot of each update.
#pragma once

#include <array>
#include <cstdint>

#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/orders.h"

namespace strew::detail {

using PlanHeader = std::array<std::uint64_t, 2>;

inline constexpr std::int64_t kPlanHeaderBytes = sizeof(PlanHeader);
// Each part is padded to a multiple of this.
inline constexpr std::int64_t kPlanAlignment = 16;

// The first word names the layout of the groups, which depends on the kind of back end. The second
// has the sizes.
constexpr PlanHeader plan_header(Backend::Kind kind, std::int64_t updates, std::int64_t slots) {
  constexpr std::uint64_t kVersion1 = 0x01'6E'61'6C'70'53'00;
  return {kVersion1 + static_cast<std::uint64_t>(kind),
          static_cast<std::uint64_t>(updates) << 32 | static_cast<std::uint64_t>(slots)};
}

// Where the slot of each update starts, in bytes.
constexpr std::int64_t plan_index_offset(std::int64_t updates) {
  return kPlanHeaderBytes + group_bytes(updates);
}

// `entry_bytes` is the size of one entry of the index: 4 or 8.
constexpr std::int64_t plan_bytes(std::int64_t updates, std::int64_t entry_bytes) {
  return plan_index_offset(updates) + round_up(updates * entry_bytes, kPlanAlignment);
}

}  // namespace strew::detail
