#include "strew/kernels/cpu/strategies/long_segments.h"

#include <algorithm>
#include <utility>

#include "strew/kernels/cpu/primitives/machine.h"
#include "strew/kernels/cpu/strategies/fused_segments.h"

namespace strew::detail::cpu {
namespace {

// The loop for messages keeps its sums in registers. An exact sum of plain rows gains from that
// too, if its segments have a few rows each. Longer ones outgrow the one f64 that it keeps.
bool takes_rows_as_messages(const Problem& problem) {
  if (problem.is_fused()) return true;
  const std::int64_t rows_each = problem.updates / problem.slots;
  return problem.is<RoundedSegments>() && problem.dtype == DType::f32 && problem.width >= 32 &&
         problem.width <= 256 && rows_each >= 4 && rows_each <= 64;
}

// Reduces a part of the task's updates, and leaves the part's first segment in `head`.
void reduce_part(const SegmentLoops& loops, const SegmentsArgs& args, Range part, void* head) {
  const SegmentsArgs some{args.segments, args.updates + part.begin, part.size(), head, args.tail};
  takes_rows_as_messages(args.segments.problem) ? reduce_fused_segments(loops, some)
                                                : loops.reduce_segments(some);
}

// The first long segment from update `begin` on, or an empty range at the end.
Range find_long_segment(const SegmentsArgs& args, std::int64_t begin) {
  const Update* const updates = args.updates;
  for (std::int64_t i = begin; i + LongSegments::kBlockUpdates < args.count;
       i += LongSegments::kBlockUpdates) {
    if (updates[i].slot != updates[i + LongSegments::kBlockUpdates].slot) continue;
    const auto [first, last] = std::equal_range(updates + begin, updates + args.count, updates[i],
                                                [](Update a, Update b) { return a.slot < b.slot; });
    return {first - updates, last - updates};
  }
  return {args.count, args.count};
}

void sum_long_segment(const SegmentLoops& loops, const SegmentsArgs& args, Range run, float* sums,
                      double* totals) {
  const std::int64_t width = args.segments.problem.width;
  std::fill_n(totals, width, -0.0);
  for_each_piece(run, LongSegments::kBlockUpdates, [&](Range block) {
    reduce_part(loops, args, block, sums);
    for (std::int64_t i = 0; i < width; ++i) totals[i] += std::exchange(sums[i], -0.0F);
  });
  std::transform(totals, totals + width, sums, [](double sum) { return static_cast<float>(sum); });
}

}  // namespace

// The rows are padded, so that no two tasks write to one cache line.
LongSegments::LongSegments(const Problem& problem, std::int64_t tasks, Arena& arena)
    : stride_(round_up(problem.width, 2 * kLineBytes / std::int64_t{sizeof(float)})) {
  if (!problem.sums_in_f32() || problem.updates < 2 * kBlockUpdates) return;
  heads_ = arena.take<float>(tasks * stride_);
  totals_ = arena.take<double>(tasks * stride_);
}

void LongSegments::reduce(const SegmentLoops& loops, const SegmentsArgs& args,
                          std::int64_t task) const {
  if (heads_ == nullptr) return reduce_part(loops, args, {0, args.count}, args.head);
  const std::int64_t width = args.segments.problem.width;

  // Parts begin and end with segments, so all but the task's own first and last are finished here.
  const auto take_part = [&](Range part, bool is_long_segment) {
    if (part.size() == 0) return;
    float* const head = part.begin == 0 ? static_cast<float*>(args.head) : heads_ + task * stride_;
    loops.clear(head, width);
    is_long_segment ? sum_long_segment(loops, args, part, head, totals_ + task * stride_)
                    : reduce_part(loops, args, part, head);
    const Slot first = args.updates[part.begin].slot;
    const Slot last = args.updates[part.end - 1].slot;
    const bool ends_task = part.end == args.count;
    if (part.begin != 0) {
      first == last&& ends_task ? loops.merge(args.tail, head, width)
                                : loops.finish(args.segments, first, head);
    }
    if (first != last && !ends_task) loops.finish(args.segments, last, args.tail);
  };
  for (std::int64_t begin = 0; begin < args.count;) {
    const Range run = find_long_segment(args, begin);
    take_part({begin, run.begin}, /*is_long_segment=*/false);
    take_part(run, /*is_long_segment=*/true);
    begin = run.end;
  }
}

}  // namespace strew::detail::cpu
