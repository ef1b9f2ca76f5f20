// Segmented: the updates are in slot order, and each task owns an equal share of them, so a hot
// slot is spread over the threads. A task reduces each segment in L1, and writes it to the output
// once. Its first and last segments may go on in other tasks, so a second phase joins those
// carries.
//
// Fast for rows of a cache line or more. Narrower ones waste most of each line that they gather.
#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/simd/row_loops.h"
#include "strew/kernels/cpu/strategies/grouping.h"
#include "strew/kernels/cpu/strategies/long_segments.h"
#include "strew/kernels/cpu/strategies/strategies.h"

namespace strew::detail::cpu {
namespace {

// The first and last segment of each share of the updates, as rows of partial results. Share s has
// pieces 2s and 2s + 1.
struct Carries {
  std::byte* data;
  std::int64_t row_bytes;

  [[nodiscard]] std::byte* at(std::int64_t piece) const { return data + piece * row_bytes; }
};

// Joins the pieces of each segment that begins in share `mine`, so that it too is rounded once.
void finish_carries(const Segments& segments, const SegmentLoops& loops, const Carries& carries,
                    int shares, int mine) {
  const auto slot_of = [&](int piece) {
    const Range range = share(segments.count, shares, piece / 2);
    return segments.updates[piece % 2 == 0 ? range.begin : range.end - 1].slot;
  };
  for (const int piece : {2 * mine, 2 * mine + 1}) {
    const Slot slot = slot_of(piece);
    if (piece > 0 && slot_of(piece - 1) == slot) continue;
    // The later pieces are all heads, since a share with one segment leaves its tail empty.
    for (int next = 2 * mine + 2; next < 2 * shares && slot_of(next) == slot; next += 2) {
      loops.merge(carries.at(piece), carries.at(next), segments.problem.width);
    }
    loops.finish(segments, slot, carries.at(piece));
  }
}

void reduce_share(const Segments& segments, const SegmentLoops& loops, const Carries& carries,
                  int shares, int mine, const LongSegments& long_segments, int task) {
  const Range range = share(segments.count, shares, mine);
  const SegmentsArgs args{segments, segments.updates + range.begin, range.size(),
                          carries.at(2 * mine), carries.at(2 * mine + 1)};
  loops.clear(args.head, segments.problem.width);
  loops.clear(args.tail, segments.problem.width);
  long_segments.reduce(loops, args, task);
  if (shares == 1) finish_carries(segments, loops, carries, shares, mine);
}

}  // namespace

// The tasks' boundaries decide the order in which a segment's terms are combined. So for InOrder,
// the number of tasks must not depend on the number of threads.
std::int64_t count_segment_tasks(const Machine& machine, const Problem& problem) {
  // Short segments cost more for each update, so each thread gets several tasks to balance the
  // load.
  constexpr int kTasksPerThread = 8;
  constexpr std::int64_t kFixedTasks = 256;
  constexpr std::int64_t kLeastTaskBytes = 1 << 18;
  if (problem.is<InOrder>())
    return std::min(input_bytes(problem) / kLeastTaskBytes + 1, kFixedTasks);
  const std::int64_t filled = problem.epilogue ? problem.accumulator_bytes() : 0;
  const int threads = threads_for(machine.executor, input_bytes(problem) + filled);
  // Each task's carries cost as much as a few updates.
  constexpr std::int64_t kLeastTaskUpdates = 32;
  const std::int64_t affordable = problem.batches * problem.updates / kLeastTaskUpdates / threads;
  // The pieces of a segment are added one after another, so few pieces keep the rounding error low.
  constexpr int kMostTasks = kMostAdditions - 2 * LongSegments::kBlockUpdates;
  const int most_each = std::min(kTasksPerThread, kMostTasks / threads);
  return threads == 1 ? 1 : threads * std::clamp<std::int64_t>(affordable, 1, most_each);
}

Fault run_segmented(const Machine& machine, const Problem& problem, bool may_sort, Arena& arena) {
  // Batches are divided first. The updates are shared out only if each part has one batch.
  const std::int64_t tasks = count_segment_tasks(machine, problem);
  const auto batch_parts = static_cast<int>(std::min(tasks, problem.batches));
  const std::int64_t most_shares = std::min(tasks / batch_parts, problem.updates);
  const SegmentLoops loops = segment_loops(problem);
  Grouping grouping(machine, problem, may_sort, arena);
  // Padded, so that no two tasks write to one cache line.
  const std::int64_t row_bytes = round_up(loops.row_bytes(problem.width), 2 * kLineBytes);
  const Carries all{static_cast<std::byte*>(arena.take(2 * most_shares * batch_parts, row_bytes)),
                    row_bytes};
  const LongSegments long_segments(problem, most_shares * batch_parts, arena);
  if (arena.measuring()) return {};
  if (const Fault fault = grouping.run()) return fault;
  if (grouping.count() == 0) return {};

  const auto shares = static_cast<int>(std::min(most_shares, grouping.count()));
  const auto for_each_share = [&](auto step) {
    run_tasks(machine.executor, batch_parts * shares, [&](int task) {
      const Range batches = share(problem.batches, batch_parts, task / shares);
      const Carries carries{all.at(2 * most_shares * (task / shares)), row_bytes};
      for (std::int64_t batch = batches.begin; batch < batches.end; ++batch) {
        step(Segments{problem, batch, grouping.updates(), grouping.count()}, carries, task);
      }
    });
  };
  for_each_share([&](const Segments& segments, const Carries& carries, int task) {
    reduce_share(segments, loops, carries, shares, task % shares, long_segments, task);
  });
  if (shares == 1) return {};
  for_each_share([&](const Segments& segments, const Carries& carries, int task) {
    finish_carries(segments, loops, carries, shares, task % shares);
  });
  return {};
}

}  // namespace strew::detail::cpu
