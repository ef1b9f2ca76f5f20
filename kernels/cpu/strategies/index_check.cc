#include "strew/kernels/cpu/strategies/index_check.h"

#include <algorithm>
#include <variant>

#include "strew/atomics/atomics.h"
#include "strew/kernels/cpu/simd/slot_loops.h"

namespace strew::detail::cpu {
namespace {

bool can_fail(const Problem& problem) {
  const IndexMap* const map = problem.has_index() ? &problem.index() : nullptr;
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
  const std::int64_t value = problem_.index().at(first_bad_);
  // Errors number the entries as if the index had been broadcast over the batches that share it.
  const std::int64_t repeats = problem_.is<IndexByBatch>() ? problem_.batches_each() - 1 : 0;
  const std::int64_t before = first_bad_ / problem_.updates * problem_.updates;
  return {Fault::bad_index, problem_.op, first_bad_ + repeats * before, value, problem_.slots};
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
