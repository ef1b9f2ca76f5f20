// The parts of a Plan that are not for Strew's users. abi/plan_layout.h describes its memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/elementwise/index.h"
#include "strew/ops/abi/plan_layout.h"
#include "strew/ops/plan.h"

namespace strew::detail {

struct PlanAccess {
  // Zero for sizes that no plan can have.
  static std::int64_t bytes(std::int64_t updates, std::int64_t slots) {
    if (updates < 0 || updates > kMaxGrouped || slots < 0 || slots > kMaxSlots) return 0;
    return plan_bytes(updates, ResolvedIndex{nullptr, slots}.is_64_bit() ? 8 : 4);
  }

  static std::uint64_t* header(const Plan& plan) {
    return static_cast<std::uint64_t*>(plan.memory_.get());
  }
  static std::byte* groups(const Plan& plan) {
    return static_cast<std::byte*>(plan.memory_.get()) + kPlanHeaderBytes;
  }
  static void* index(const Plan& plan) {
    return static_cast<std::byte*>(plan.memory_.get()) + plan_index_offset(plan.updates_);
  }

  static PlanHeader expected_header(const Plan& plan) {
    return plan_header(static_cast<Backend::Kind>(plan.backend_kind_), plan.updates_, plan.slots_);
  }

  static bool is_for(const Plan& plan, const Backend& backend) {
    return plan.backend_kind_ == static_cast<std::uint8_t>(backend.kind()) &&
           plan.device_number_ == backend.device_number();
  }
  static bool owns_memory(const Plan& plan) { return plan.memory_.use_count() != 0; }
};

}  // namespace strew::detail
