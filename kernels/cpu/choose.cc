// Why each CPU strategy is chosen.
#include <cstdint>
#include <variant>

#include "strew/kernels/cpu/strategies.h"
#include "strew/kernels/cpu/table.h"

namespace strew::detail::cpu {
namespace {

// Beside a row this long its place in the sort costs nothing, and its sums then stay in L1.
constexpr std::int64_t kLongRowBytes = 512;

// Far beyond the cache each update is a miss, which costs more than moving it twice in streams. So
// it is just beyond, once the threads' copies of the output would outweigh the moved updates.
bool is_worth_partitioning(const Machine& machine, const Problem& problem, int threads) {
  // Copies of counts have 32 bits.
  const std::int64_t bytes = problem.accumulator_bytes() / (problem.counts ? 2 : 1);
  // With one or two threads, direct reads the index no more often, so lines must be shared to gain.
  const std::int64_t most_lines = problem.updates * (threads > 2 ? 4 : 1);
  if (!problem.can_partition() || problem.row_bytes() > 16 || bytes <= machine.cache_bytes ||
      most_lines * kLineBytes < bytes) {
    return false;
  }
  const std::int64_t moved = problem.updates * (4 + (problem.counts ? 0 : problem.row_bytes()));
  return bytes >= 16 * machine.cache_bytes || (threads > 2 && 2 * bytes * threads >= moved);
}

// Widening a whole output for a few updates costs more than sorting them, and much more if its
// rows lie apart and are rounded one at a time.
bool is_dear_to_widen(const Problem& problem) {
  const bool is_packed = problem.out.row_stride == problem.width;
  return !problem.in_place() &&
         problem.slots * problem.width > (is_packed ? 20 : 2) * problem.updates;
}

}  // namespace

Strategy choose_strategy(const Machine& machine, const Problem& problem) {
  if (std::holds_alternative<ByteMap>(problem.map) || problem.by_element)
    return Strategy::privatized;
  const Strategy by_runs = problem.is_grouped ? Strategy::segmented : Strategy::grouped;
  const int threads = threads_for(machine.executor, input_bytes(problem));
  // In slot order, a message's source and weight are two more misses. More threads need runs all
  // the same, to share a hot slot.
  if (can_gather_directly(problem) && threads <= 2 && problem.in_place() && !problem.is_grouped &&
      problem.row_bytes() < kLongRowBytes) {
    return Strategy::direct;
  }
  if (problem.is_fused() || problem.is<InOrder>()) return by_runs;
  // Exact sums have vectors only in runs, and a table costs several passes over the output.
  if (problem.is<RoundedRuns>() && problem.can_group() &&
      (problem.row_bytes() >= 32 || problem.slots > problem.updates / 2)) {
    return by_runs;
  }
  const bool can_group =
      problem.can_group() && std::holds_alternative<std::monostate>(problem.exactness);

  const std::int64_t copy_bytes = problem.accumulator_bytes();

  if (threads > 1 && can_group && problem.row_bytes() >= kLongRowBytes) return by_runs;
  // One thread gains too once runs are a few long: their sums are aligned, as a table's are not.
  if (can_group && problem.width >= 512 && problem.updates >= 4 * std::int64_t{problem.slots})
    return by_runs;
  // Copies that stay in cache make one streaming pass over the input, which nothing beats.
  if (2 * copy_bytes <= machine.cache_bytes && 8 * copy_bytes * threads <= input_bytes(problem)) {
    return Strategy::privatized;
  }
  // Runs that are already known spare an output beyond the cache its misses.
  if (can_group && problem.is_grouped && problem.row_bytes() >= 32 &&
      copy_bytes > machine.cache_bytes) {
    return by_runs;
  }
  if (is_worth_partitioning(machine, problem, threads)) return Strategy::partitioned;
  // On one thread, direct is the plain loop with vectors and prefetching. But it reads the index
  // twice, which for narrow rows costs more than a copy that is small beside it.
  if (threads == 1 && problem.in_place()) {
    const bool copy_is_cheaper = problem.row_bytes() <= 8 && copy_bytes <= problem.updates;
    return copy_is_cheaper ? Strategy::privatized : Strategy::direct;
  }
  // Sorting wide rows shares a hot slot among the threads. Two lose less by that than by the sort,
  // and so do any number while the sort's phases are too short to repay waiting for each other.
  if (problem.row_bytes() >= 64 && can_group) {
    const bool sort_is_dear = threads == 2 || problem.updates < 1 << 17;
    return sort_is_dear && problem.in_place() && !problem.is_grouped ? Strategy::direct : by_runs;
  }
  // Direct would have every thread scan the index, and would leave a hot slot to one of them.
  if (4 * copy_bytes <= input_bytes(problem)) return Strategy::privatized;
  return can_group && is_dear_to_widen(problem) ? by_runs : Strategy::direct;
}

}  // namespace strew::detail::cpu
