#include "strew/python/native/saved_plan.h"

#include <cstring>
#include <limits>
#include <vector>

#include "strew/ops/abi/plan_layout.h"

namespace strew::python {
namespace {

using detail::Backend;

constexpr std::int64_t kWordBytes = sizeof(std::uint32_t);

std::uint32_t word_at(const char* words, std::int64_t position) {
  std::uint32_t word = 0;
  std::memcpy(&word, words + position * kWordBytes, sizeof word);
  return word;
}

}  // namespace

std::optional<PlanSizes> check_saved_plan(std::string_view memory) {
  detail::PlanHeader header{};
  if (memory.size() < sizeof header) return std::nullopt;
  std::memcpy(header.data(), memory.data(), sizeof header);
  const auto updates = static_cast<std::int64_t>(header[1] >> 32);
  const auto slots = static_cast<std::uint32_t>(header[1]);
  const bool is_from_gpu = header == detail::plan_header(Backend::Kind::gpu, updates, slots);
  const bool is_from_cpu = header == detail::plan_header(Backend::Kind::cpu, updates, slots);
  if (!(is_from_gpu || is_from_cpu) || slots > std::numeric_limits<std::int32_t>::max() ||
      static_cast<std::int64_t>(memory.size()) != detail::plan_bytes(updates, kWordBytes)) {
    return std::nullopt;
  }

  // A CPU pairs each slot with a position. A GPU lists all the slots, and then all the positions.
  // In both, a dropped update has the slot `slots`.
  const char* const groups = memory.data() + detail::kPlanHeaderBytes;
  const std::int64_t step = is_from_gpu ? 1 : 2;
  const std::int64_t to_position = is_from_gpu ? detail::group_bytes(updates) / kWordBytes / 2 : 1;
  std::vector<std::uint32_t> implied(updates, slots);
  for (std::int64_t k = 0; k < updates; ++k) {
    const std::uint32_t slot = word_at(groups, k * step);
    if (slot == slots) continue;
    const std::uint32_t position = word_at(groups, k * step + to_position);
    if (slot > slots || position >= updates) return std::nullopt;
    implied[position] = slot;
  }

  // The index may also mark a dropped update with -1.
  constexpr auto kDropped = static_cast<std::uint32_t>(-1);
  const char* const index = memory.data() + detail::plan_index_offset(updates);
  for (std::int64_t k = 0; k < updates; ++k) {
    const std::uint32_t slot = word_at(index, k);
    if (implied[k] != (slot == kDropped ? slots : slot)) return std::nullopt;
  }
  return PlanSizes{updates, slots};
}

}  // namespace strew::python
