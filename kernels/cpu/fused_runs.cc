#include "strew/kernels/cpu/fused_runs.h"

#include <algorithm>
#include <cstddef>
#include <variant>

#include "strew/kernels/cpu/machine.h"
#include "strew/kernels/cpu/table.h"

namespace strew::detail::cpu {
namespace {

// How many updates ahead to ask for a row. What says where the row is must come earlier still.
constexpr std::int64_t kAhead = 8;

void prefetch_row(const void* row, std::int64_t bytes) {
  for (std::int64_t i = 0; i < std::min<std::int64_t>(bytes, 512); i += kLineBytes) {
    __builtin_prefetch(static_cast<const std::byte*>(row) + i);
  }
}

// Calls add(accs, update, the update kAhead later, and the one twice as far) for each update.
template <class Add>
void for_each_in_runs(const RunLoops& loops, const RunsJob& job, Add add) {
  const Problem& problem = job.runs.problem;
  const Table<void> out = out_of(problem);
  const auto later = [&](std::int64_t i) { return job.updates[std::min(i, job.count - 1)]; };
  void* accs = job.head;
  Slot slot = job.updates[0].slot;
  for (std::int64_t i = 0; i < job.count; ++i) {
    if (job.updates[i].slot != slot) {
      if (accs == job.tail) loops.finish(job.runs, slot, accs);
      accs = job.tail;
      slot = job.updates[i].slot;
      prefetch_row(out.at(job.runs.batch, slot), problem.row_bytes());
    }
    add(accs, job.updates[i], later(i + kAhead), later(i + 2 * kAhead));
  }
}

}  // namespace

void reduce_fused_runs(const RunLoops& loops, const RunsJob& job) {
  const Problem& problem = job.runs.problem;
  const std::int64_t batch = job.runs.batch;
  const Table<const void> values = values_of(problem);
  const std::size_t acc_size = accumulator_size(problem.dtype);
  const std::int64_t row_bytes = problem.row_bytes();

  if (const auto* const centring = std::get_if<Centring>(&problem.fusion)) {
    const Table<const void> centres{
        {centring->centres, problem.slots * problem.width, problem.width}, acc_size};
    for_each_in_runs(loops, job, [&](void* accs, Update now, Update soon, Update /*far*/) {
      prefetch_row(values.at(batch, soon.position), row_bytes);
      loops.add_centred(accs, values.at(batch, now.position), centres.at(batch, now.slot),
                        problem.width, *centring);
    });
    return;
  }

  const auto& gathering = std::get<Gathering>(problem.fusion);
  const Table<const void> weights{{gathering.weights, 0, gathering.heads}, acc_size};
  const Table<const void> rows{{gathering.rows.data, 0, 1}, gathering.rows.is_64_bit ? 8U : 4U};
  for_each_in_runs(loops, job, [&](void* accs, Update now, Update soon, Update far) {
    __builtin_prefetch(rows.at(0, far.position));
    __builtin_prefetch(weights.at(0, soon.position));
    if (const Slot row = gathering.row_of(soon.position); row < gathering.source_rows) {
      prefetch_row(values.at(batch, row), row_bytes);
    }
    if (const Slot row = gathering.row_of(now.position); row < gathering.source_rows) {
      loops.add_weighted(accs, values.at(batch, row), weights.at(0, now.position), gathering,
                         problem.width);
    }
  });
}

}  // namespace strew::detail::cpu
