#include "strew/kernels/cpu/strategies/fused_segments.h"

#include <algorithm>
#include <variant>

#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/strategies/message_rows.h"

namespace strew::detail::cpu {
namespace {

// Calls add(accs, update, soon, far) for each update. `soon` and `far` are later updates to
// prefetch for, and `far` is twice as far ahead.
template <class Add>
void for_each_in_segments(const SegmentLoops& loops, const SegmentsArgs args, Add add) {
  const Problem& problem = args.segments.problem;
  const Table<void> out = out_of(problem);
  const auto out_bytes = problem.width * static_cast<std::int64_t>(out.element_size);
  const auto later = [&](std::int64_t i) { return args.updates[std::min(i, args.count - 1)]; };
  const std::int64_t ahead = rows_ahead(problem.row_bytes());
  void* accs = args.head;
  Slot slot = args.updates[0].slot;
  for (std::int64_t i = 0; i < args.count; ++i) {
    const Update soon = later(i + ahead);
    if (soon.slot != later(i + ahead + 1).slot)
      prefetch_row(out.at(args.segments.batch, soon.slot), out_bytes);
    if (args.updates[i].slot != slot) {
      if (accs == args.tail) loops.finish(args.segments, slot, accs);
      accs = args.tail;
      slot = args.updates[i].slot;
    }
    add(accs, args.updates[i], soon, later(i + 2 * ahead));
  }
}

}  // namespace

void reduce_fused_segments(const SegmentLoops& loops, const SegmentsArgs& args) {
  const Problem& problem = args.segments.problem;
  const std::int64_t batch = args.segments.batch;
  if (const auto* const centring = problem.get_if<Centring>()) {
    const Table<const void> values = values_of(problem);
    const Table<const void> centres{
        {centring->centres, problem.slots * problem.width, problem.width},
        accumulator_size(problem.dtype)};
    const std::int64_t row_bytes = problem.row_bytes();
    for_each_in_segments(loops, args, [=](void* accs, Update now, Update soon, Update /*far*/) {
      prefetch_row(values.at(batch, soon.position), row_bytes);
      prefetch(centres.at(batch, soon.slot));
      loops.add_centred(accs, values.at(batch, now.position), centres.at(batch, now.slot),
                        problem.width, *centring);
    });
    return;
  }
  const MessageRows messages(problem, loops, batch);
  for_each_in_segments(loops, args, [messages](void* accs, Update now, Update soon, Update far) {
    messages.prefetch_lookups(far.position);
    messages.prefetch_values(soon.position);
    messages.add_to(accs, now.position);
  });
}

}  // namespace strew::detail::cpu
