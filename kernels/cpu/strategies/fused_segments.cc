#include "strew/kernels/cpu/strategies/fused_segments.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/strategies/message_rows.h"

namespace strew::detail::cpu {
namespace {

// The row of partial results for each of a task's updates in turn. It finishes the segments between
// the first and the last.
class OpenSegment {
 public:
  OpenSegment(const SegmentLoops& loops, const SegmentsArgs& args)
      : loops_(loops), args_(args), accs_(args.head), slot_(args.updates[0].slot) {}

  void* row_for(Slot slot) {
    if (slot != slot_) {
      if (accs_ == args_.tail) loops_.finish(args_.segments, slot_, accs_);
      accs_ = args_.tail;
      slot_ = slot;
    }
    return accs_;
  }

 private:
  const SegmentLoops& loops_;
  const SegmentsArgs& args_;
  void* accs_;
  Slot slot_;
};

void prefetch_out(const Segments& segments, Slot slot) {
  const Table<void> out = out_of(segments.problem);
  prefetch_row(out.at(segments.batch, slot),
               segments.problem.width * static_cast<std::int64_t>(out.element_size));
}

void reduce_centred(const SegmentLoops& loops, const SegmentsArgs args) {
  const Problem& problem = args.segments.problem;
  const std::int64_t batch = args.segments.batch;
  const auto centring = problem.get<Centring>();
  const Table<const void> values = values_of(problem);
  const Table<const void> centres{{centring.centres, problem.slots * problem.width, problem.width},
                                  accumulator_size(problem.dtype)};
  const std::int64_t row_bytes = problem.row_bytes();
  const std::int64_t ahead = rows_ahead(row_bytes);
  const auto later = [&](std::int64_t i) { return args.updates[std::min(i, args.count - 1)]; };
  OpenSegment open(loops, args);
  for (std::int64_t i = 0; i < args.count; ++i) {
    const Update now = args.updates[i];
    const Update soon = later(i + ahead);
    if (soon.slot != later(i + ahead + 1).slot) prefetch_out(args.segments, soon.slot);
    prefetch_row(values.at(batch, soon.position), row_bytes);
    prefetch(centres.at(batch, soon.slot));
    loops.add_centred(open.row_for(now.slot), values.at(batch, now.position),
                      centres.at(batch, now.slot), problem.width, centring);
  }
}

// The numbers of a block's rows are looked up first, in a loop whose cache misses do
// not wait for each other. The messages of a segment are then added a few at a time.
void reduce_messages(const SegmentLoops& loops, const SegmentsArgs args) {
  constexpr std::int64_t kStaged = 128;
  constexpr std::int64_t kAtOnce = 16;
  const Problem& problem = args.segments.problem;
  const MessageRows messages(problem, loops, args.segments.batch);
  // A short row is added so soon that the prefetches must go further ahead.
  const std::int64_t ahead =
      problem.row_bytes() <= 8 * kLineBytes ? kAtOnce : rows_ahead(problem.row_bytes());
  const Gathering& gathering = messages.gathering();
  std::array<Slot, kStaged + kAtOnce> rows;
  std::array<std::uint32_t, kStaged> positions;
  std::array<Slot, kStaged> slots;
  OpenSegment open(loops, args);
  for_each_piece({0, args.count}, kStaged, [&](Range block) {
    // A message without a source is left out.
    std::int64_t count = 0;
    for (std::int64_t i = block.begin; i < block.end; ++i) {
      const Update update = args.updates[i];
      rows[count] = gathering.row_of(update.position);
      positions[count] = update.position;
      slots[count] = update.slot;
      prefetch(messages.weights_of(update.position));
      count += rows[count] < gathering.source_rows ? 1 : 0;
    }
    for (std::int64_t i = 0; i < ahead && count != 0; ++i) {
      const Update next = args.updates[std::min(block.end + i, args.count - 1)];
      rows[count + i] = gathering.row_of(next.position);
    }

    const bool is_in_order =
        args.updates[block.end - 1].position - args.updates[block.begin].position ==
        block.size() - 1;
    for (std::int64_t begin = 0, end = 0; begin < count; begin = end) {
      const std::int64_t limit = std::min(begin + kAtOnce, count);
      while (end < limit && slots[end] == slots[begin]) ++end;
      // The next block's lookups arrive while this one is added.
      for (std::int64_t i = begin; !is_in_order && i < std::min(end, args.count - block.end); ++i)
        messages.prefetch_lookups(args.updates[block.end + i].position);
      prefetch_out(args.segments, slots[std::min(end + ahead, count) - 1]);
      loops.add_messages(open.row_for(slots[begin]),
                         messages.args(&rows[begin], &positions[begin], end - begin, ahead));
    }
  });
  // The last segment must be the open one at the end, even if none of its messages had a source.
  open.row_for(args.updates[args.count - 1].slot);
}

}  // namespace

void reduce_fused_segments(const SegmentLoops& loops, const SegmentsArgs& args) {
  args.segments.problem.is<Centring>() ? reduce_centred(loops, args) : reduce_messages(loops, args);
}

}  // namespace strew::detail::cpu
