// What is known about the order of a problem's updates.
#pragma once

#include <cstdint>
#include <variant>

#include "strew/kernels/common/integers.h"
#include "strew/kernels/common/slot_maps.h"

namespace strew::detail {

struct AnyOrder {};

// The caller says that slots never descend. A back end that relies on it checks it.
struct SaidSorted {};

// Backend::group has already listed the updates by slot, for a plan or for an earlier step.
struct Grouped {
  const void* groups;
  const unsigned* unusable = nullptr;  // If it points to a set flag, the groups must not be read.
};

using Order = std::variant<AnyOrder, SaidSorted, Grouped>;

// Groups hold 32-bit positions, and are padded.
inline constexpr std::int64_t kMaxGrouped = kMaxSlots - 8;

// The room that Backend::group needs: a slot and a position for each update, and the padding.
constexpr std::int64_t group_bytes(std::int64_t updates) {
  return 8 * round_up<std::int64_t>(updates, 4);
}

}  // namespace strew::detail
