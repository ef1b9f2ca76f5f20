#include "strew/kernels/cpu/fused_runs.h"

#include <algorithm>
#include <variant>

#include "strew/kernels/cpu/message_rows.h"
#include "strew/kernels/cpu/prefetch.h"
#include "strew/kernels/cpu/table.h"

namespace strew::detail::cpu {
namespace {

// Calls add(accs, update, one that comes soon, and one twice as far) for each update.
template <class Add>
void for_each_in_runs(const RunLoops& loops, const RunsJob job, Add add) {
  const Problem& problem = job.runs.problem;
  const Table<void> out = out_of(problem);
  const auto out_bytes = problem.width * static_cast<std::int64_t>(out.element_size);
  const auto later = [&](std::int64_t i) { return job.updates[std::min(i, job.count - 1)]; };
  const std::int64_t ahead = rows_ahead(problem.row_bytes());
  void* accs = job.head;
  Slot slot = job.updates[0].slot;
  for (std::int64_t i = 0; i < job.count; ++i) {
    const Update soon = later(i + ahead);
    if (soon.slot != later(i + ahead + 1).slot)
      prefetch_row(out.at(job.runs.batch, soon.slot), out_bytes);
    if (job.updates[i].slot != slot) {
      if (accs == job.tail) loops.finish(job.runs, slot, accs);
      accs = job.tail;
      slot = job.updates[i].slot;
    }
    add(accs, job.updates[i], soon, later(i + 2 * ahead));
  }
}

}  // namespace

void reduce_fused_runs(const RunLoops& loops, const RunsJob& job) {
  const Problem& problem = job.runs.problem;
  const std::int64_t batch = job.runs.batch;
  if (const auto* const centring = std::get_if<Centring>(&problem.fusion)) {
    const Table<const void> values = values_of(problem);
    const Table<const void> centres{
        {centring->centres, problem.slots * problem.width, problem.width},
        accumulator_size(problem.dtype)};
    const std::int64_t row_bytes = problem.row_bytes();
    for_each_in_runs(loops, job, [=](void* accs, Update now, Update soon, Update /*far*/) {
      prefetch_row(values.at(batch, soon.position), row_bytes);
      prefetch(centres.at(batch, soon.slot));
      loops.add_centred(accs, values.at(batch, now.position), centres.at(batch, now.slot),
                        problem.width, *centring);
    });
    return;
  }
  const MessageRows messages(problem, loops, batch);
  for_each_in_runs(loops, job, [messages](void* accs, Update now, Update soon, Update far) {
    messages.prefetch_lookups(far.position);
    messages.prefetch_values(soon.position);
    messages.add_to(accs, now.position);
  });
}

}  // namespace strew::detail::cpu
