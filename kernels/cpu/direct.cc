// Direct: each thread owns a part of the output, scans the whole index, and applies what is its
// own.
//
// Fast for small inputs, which run on the calling thread with no scratch memory, and for outputs
// too large to copy. Slow when the updates crowd into one thread's slots.
#include <algorithm>
#include <cstdint>

#include "strew/kernels/cpu/index_check.h"
#include "strew/kernels/cpu/row_loops.h"
#include "strew/kernels/cpu/slot_loops.h"
#include "strew/kernels/cpu/strategies.h"
#include "strew/kernels/cpu/table.h"

namespace strew::detail::cpu {
namespace {

void scatter_owned(const Machine& machine, const Problem& problem, const RowLoops& loops,
                   const Table<void>& accs, Range batches, Range owned) {
  const Table<const void> values = values_of(problem);
  // Only an index map says whether it dropped anything.
  const bool owns_all =
      owned.size() == problem.slots && std::holds_alternative<IndexMap>(problem.map);
  const bool cached = problem.accumulator_bytes() <= machine.cache_bytes;
  Block slots;
  Block positions;
  for_each_piece({0, problem.updates}, kBlock, [&](Range block) {
    const bool keeps_all = resolve_slots(problem, block, slots.data()) && owns_all;
    const std::int64_t count =
        keeps_all ? block.size()
                  : select_slots(owned, block.size(), slots.data(), positions.data());
    for (std::int64_t batch = batches.begin; batch < batches.end; ++batch) {
      loops.scatter({accs.at(batch, owned.begin), accs.rows.row_stride, cached,
                     values.at(batch, block.begin), problem.values.row_stride, problem.width,
                     slots.data(), keeps_all ? nullptr : positions.data(), count});
    }
  });
}

}  // namespace

Fault run_direct(const Machine& machine, const Problem& problem, Arena& arena) {
  const Table<void> accs = whole_accumulators(problem, arena);
  if (arena.measuring()) return {};
  if (const Fault fault = validate_index(machine, problem)) return fault;

  // Batches are split first, because that divides the work evenly whatever the index holds.
  const int threads = threads_for(machine.executor, input_bytes(problem));
  const auto batch_parts = static_cast<int>(std::min<std::int64_t>(threads, problem.batches));
  const auto slot_parts = static_cast<int>(std::min<Slot>(threads / batch_parts, problem.slots));
  const RowLoops loops = row_loops(problem);

  run_tasks(machine.executor, batch_parts * slot_parts, [&](int task) {
    const Range batches = share(problem.batches, batch_parts, task / slot_parts);
    const Range owned = share(problem.slots, slot_parts, task % slot_parts);
    const Range widened = problem.in_place() ? Range{} : batches;
    for (std::int64_t batch = widened.begin; batch < widened.end; ++batch) {
      loops.clear(accs.at(batch, owned.begin), owned.size() * problem.width);
    }
    scatter_owned(machine, problem, loops, accs, batches, owned);
    for (std::int64_t batch = widened.begin; batch < widened.end; ++batch) {
      finish_slots(problem, loops, accs, batch, owned);
    }
  });
  return {};
}

}  // namespace strew::detail::cpu
