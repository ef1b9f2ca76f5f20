// Why each CPU strategy is chosen.
#include "strew/kernels/cpu/dispatch/select.h"

#include <cstdint>

#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/strategies/strategies.h"

namespace strew::detail::cpu {
namespace {

// For a row this long, sorting its update costs next to nothing, and its sums then stay in L1.
constexpr std::int64_t kLongRowBytes = 512;

// If the output is far larger than the cache, each update is a miss, which costs more than moving
// the update twice in streams. If it is only a little larger, partitioning wins once the threads'
// private copies of the output would outweigh the moved updates.
bool is_worth_partitioning(const Machine& machine, const Problem& problem, int threads) {
  // Private copies of counts use 32 bits, not 64.
  const std::int64_t bytes = problem.accumulator_bytes() / (problem.is<Ones>() ? 2 : 1);
  // With one or two threads, direct reads the index no more often than partitioned does. So
  // partitioning gains only if several updates share each cache line of the output.
  const std::int64_t most_lines = problem.updates * (threads > 2 ? 4 : 1);
  if (!problem.can_partition() || problem.row_bytes() > 16 || bytes <= machine.cache_bytes ||
      most_lines * kLineBytes < bytes) {
    return false;
  }
  const std::int64_t moved = problem.updates * (4 + (problem.is<Ones>() ? 0 : problem.row_bytes()));
  return bytes >= 16 * machine.cache_bytes || (threads > 2 && 2 * bytes * threads >= moved);
}

// Widening a whole output for a few updates costs more than sorting them, and much more if its
// rows lie apart and are rounded one at a time.
bool is_costly_to_widen(const Problem& problem) {
  const bool is_packed = problem.out.row_stride == problem.width;
  return !problem.in_place() &&
         problem.slots * problem.width > (is_packed ? 20 : 2) * problem.updates;
}

// Segments would fetch a cache line for each narrow row, and that after a sort. But tables need
// enough updates to repay a copy for each thread, and lose once their rows miss the shared cache
// too.
bool is_worth_fusing_in_tables(const Machine& machine, const Problem& problem, int threads) {
  const std::int64_t row_bytes = problem.accumulator_row_bytes();
  const bool is_narrow = row_bytes < (problem.is<Centring>() ? kLineBytes : kLineBytes / 2);
  return can_fuse_in_tables(problem) && is_narrow && problem.slots <= 2 * problem.updates &&
         private_copies(machine, problem) == threads &&
         problem.accumulator_bytes() <= 8 * machine.cache_bytes;
}

Strategy fastest_for_fused(const Machine& machine, const Problem& problem, int threads,
                           Strategy by_segments) {
  if (is_worth_fusing_in_tables(machine, problem, threads)) return Strategy::privatized;
  // In slot order, a message's source row and weight cost two more misses. With more than two
  // threads, segments are still needed, to spread a hot slot among them.
  if (can_gather_directly(problem) && threads <= 2 && problem.in_place() &&
      !problem.is<Grouped>() && problem.row_bytes() < kLongRowBytes) {
    return Strategy::direct;
  }
  return by_segments;
}

Strategy fastest_strategy(const Machine& machine, const Problem& problem) {
  if (problem.is<ByteMap>() || problem.is<IndexByElement>()) return Strategy::privatized;
  if (problem.is<IndexByBatch>() || suits_interleaving(machine, problem)) return Strategy::direct;
  const Strategy by_segments = problem.is<Grouped>() ? Strategy::segmented : Strategy::grouped;
  const int threads = threads_for(machine.executor, input_bytes(problem));
  if (problem.is_fused()) return fastest_for_fused(machine, problem, threads, by_segments);
  if (problem.is<InOrder>()) return by_segments;
  // Exact sums are vectorised only in segments, and a table costs several passes over the output.
  if (problem.is<RoundedSegments>() && problem.can_group() &&
      (problem.row_bytes() >= 32 || problem.slots > problem.updates / 2)) {
    return by_segments;
  }
  const bool can_group = problem.can_group() && problem.is<PlainFold>();

  const std::int64_t copy_bytes = problem.accumulator_bytes();

  if (threads > 1 && can_group && problem.row_bytes() >= kLongRowBytes) return by_segments;
  // Even one thread gains once segments have a few updates: their sums are aligned, unlike a
  // table's.
  if (can_group && problem.width >= 512 && problem.updates >= 4 * std::int64_t{problem.slots})
    return by_segments;
  // Copies that stay in cache make one streaming pass over the input, which nothing beats.
  if (2 * copy_bytes <= machine.cache_bytes && 8 * copy_bytes * threads <= input_bytes(problem)) {
    return Strategy::privatized;
  }
  // With a plan the segments are already known, and they spare a large output its cache misses.
  if (can_group && problem.is<Grouped>() && problem.row_bytes() >= 32 &&
      copy_bytes > machine.cache_bytes) {
    return by_segments;
  }
  if (is_worth_partitioning(machine, problem, threads)) return Strategy::partitioned;
  // On one thread, direct is the plain loop with vectors and prefetching. But it reads the index
  // twice, which for narrow rows costs more than a copy that is small beside it.
  if (threads == 1 && problem.in_place()) {
    const bool copy_is_cheaper = problem.row_bytes() <= 8 && copy_bytes <= problem.updates;
    return copy_is_cheaper ? Strategy::privatized : Strategy::direct;
  }
  // Sorting spreads a hot slot among the threads. But the sort costs more than that saves with two
  // threads, or when its phases are too short to repay the threads' waits for each other.
  if (problem.row_bytes() >= 64 && can_group) {
    const bool sort_is_costly = threads == 2 || problem.updates < 1 << 17;
    return sort_is_costly && problem.in_place() && !problem.is<Grouped>() ? Strategy::direct
                                                                          : by_segments;
  }
  // Direct would have every thread scan the index, and would leave a hot slot to one of them.
  if (4 * copy_bytes <= input_bytes(problem)) return Strategy::privatized;
  return can_group && is_costly_to_widen(problem) ? by_segments : Strategy::direct;
}

const char* refusal(const Problem& problem, Strategy strategy) {
  const bool applies = !problem.is_fused() || is_segmented(strategy) ||
                       (strategy == Strategy::direct && can_gather_directly(problem)) ||
                       (strategy == Strategy::privatized && can_fuse_in_tables(problem));
  return applies ? nullptr : "does not apply to this fused op";
}

// Flattening the index costs a pass, but it lets a few batches share many threads and makes short
// ones into one long one. Beside wide rows that pass costs little.
bool suits_whole_batches(const Machine& machine, const Problem& problem) {
  return 2 * problem.batches > threads_for(machine.executor, input_bytes(problem)) &&
         problem.updates >= 16 && problem.row_bytes() < kLineBytes && !is_costly_to_widen(problem);
}

bool declines_shortcut(const Machine& machine, const Problem& problem, Strategy requested,
                       Strategy strategy) {
  // Values that repeat across a row are added a row at a time, which only a long row repays.
  const bool has_long_repeats =
      problem.is<IndexByElement>() && problem.value_column_stride() == 0 && problem.width >= 16;
  if (problem.has_second_result() || (problem.is<Columns>() && !has_long_repeats)) return true;
  if (problem.is<GridMap>()) {
    // Segments need an index. With direct, every thread would find every sample's bin.
    const bool is_repeated = strategy == Strategy::direct && requested == Strategy::automatic &&
                             threads_for(machine.executor, input_bytes(problem)) > 1;
    return is_segmented(strategy) || is_repeated || problem.row_bytes() >= kLineBytes;
  }
  // Direct would read the coordinates once to check them, and again in each thread.
  if (problem.is<IndexByCoordinates>()) {
    return (strategy != Strategy::privatized && strategy != Strategy::partitioned) ||
           problem.row_bytes() >= kLineBytes;
  }
  if (problem.is<IndexByBatch>()) {
    return requested == Strategy::automatic ? !suits_whole_batches(machine, problem)
                                            : strategy != Strategy::direct;
  }
  return problem.is<IndexByElement>() &&
         (strategy != Strategy::privatized || !suits_panels(machine, problem));
}

// Only segments and interleaved batches have an epilogue, and only for folds. Bags of narrow,
// stored rows are quicker in a table.
Selection select_with_epilogue(const Machine& machine, const Problem& problem, Strategy requested) {
  const bool is_automatic = requested == Strategy::automatic;
  const bool is_fold = problem.is<PlainFold>() && !problem.dots && !problem.gate;
  if (problem.is<Bags>()) {
    const bool is_wide = problem.is_fused() || problem.accumulator_row_bytes() >= 32;
    return {Strategy::direct, nullptr,
            !is_fold || !is_wide || problem.updates > kMaxGrouped ||
                (!is_automatic && requested != Strategy::direct)};
  }
  if ((is_automatic || requested == Strategy::direct) && suits_interleaving(machine, problem))
    return {Strategy::direct};
  const Problem plain = problem.without_epilogue();
  const Strategy strategy = is_automatic ? fastest_strategy(machine, plain) : requested;
  const Strategy by_segments = problem.is<Grouped>() ? Strategy::segmented : Strategy::grouped;
  return {
      is_automatic ? by_segments : requested, nullptr,
      !is_fold || !problem.needs_its_epilogue() || !is_segmented(strategy) || !problem.can_group()};
}

}  // namespace

Selection select_strategy(const Machine& machine, const Problem& problem, Strategy requested) {
  if (problem.epilogue) return select_with_epilogue(machine, problem, requested);
  const Strategy strategy =
      requested == Strategy::automatic ? fastest_strategy(machine, problem) : requested;
  return with_general_rules(problem, {strategy, refusal(problem, strategy),
                                      declines_shortcut(machine, problem, requested, strategy)});
}

}  // namespace strew::detail::cpu
