#include "strew/kernels/cpu/strategies/index_check.h"

#include <algorithm>
#include <variant>

#include "strew/atomics/atomics.h"
#include "strew/kernels/cpu/simd/slot_loops.h"

namespace strew::detail::cpu {
namespace {

bool can_fail(const Problem& problem) {
  const IndexMap* const map = problem.has_index() ? &problem.index() : nullptr;
  if (problem.has_byte_index() && problem.slots >= ByteMap::kPatterns) return false;
  return map != nullptr && map->is_strict() && (map->bounds != Bounds::clip || problem.slots == 0);
}

}  // namespace

void CheckedSlots::resolve(Range block, Slot* slots, std::int64_t ahead) {
  if (resolve_slots(problem_, block, slots, ahead) || !can_fail(problem_)) return;
  const Slot* const bad = std::find(slots, slots + block.size(), problem_.slots);
  atomic_min(&first_bad_, block.begin + (bad - slots));
}

Fault CheckedSlots::fault() const {
  if (first_bad_ == problem_.entries()) return {};
  if (const auto* const coordinates = problem_.get_if<IndexByCoordinates>()) {
    Fault first;
    const auto note = [&](std::int64_t position, std::int64_t value, Slot size) {
      if (!first) first = {Fault::bad_index, problem_.op, position, value, size};
    };
    static_cast<void>(coordinates->flattened(first_bad_, problem_.slots, note));
    return first;
  }
  const IndexMap& map = problem_.index();
  const std::int64_t value = problem_.has_byte_index()
                                 ? static_cast<const std::uint8_t*>(map.data)[first_bad_]
                                 : map.at(first_bad_);
  const auto* const by_batch = problem_.get_if<IndexByBatch>();
  const std::int64_t position =
      by_batch != nullptr ? by_batch->position_of(first_bad_, problem_.updates) : first_bad_;
  return {Fault::bad_index, problem_.op, position, value, problem_.slots};
}

Fault validate_index(const Machine& machine, const Problem& problem) {
  if (!can_fail(problem)) return {};
  CheckedSlots checked(problem);
  const int threads = threads_for(machine.executor, problem.entries() * 8);
  run_shares(machine.executor, threads, problem.entries(), [&](int /*thread*/, Range mine) {
    Block slots;
    for_each_piece(mine, kBlock, [&](Range block) { checked.resolve(block, slots.data()); });
  });
  return checked.fault();
}

}  // namespace strew::detail::cpu
