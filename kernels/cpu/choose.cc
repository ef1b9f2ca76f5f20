// Why each CPU strategy is chosen.
#include <cstdint>
#include <variant>

#include "strew/kernels/cpu/strategies.h"
#include "strew/kernels/cpu/table.h"

namespace strew::detail::cpu {

Strategy choose_strategy(const Machine& machine, const Problem& problem) {
  if (std::holds_alternative<ByteMap>(problem.map)) return Strategy::privatized;

  const int threads = threads_for(machine.executor, input_bytes(problem));
  const std::int64_t copy_bytes = accumulator_bytes(problem);

  // Copies that stay in cache make one streaming pass over the input, which nothing beats.
  if (2 * copy_bytes <= machine.cache_bytes && 8 * copy_bytes * threads <= input_bytes(problem)) {
    return Strategy::privatized;
  }
  // On one thread, direct is the plain loop with vectors and prefetching.
  if (threads == 1 && problem.in_place()) return Strategy::direct;
  // Sorting costs less than the cache misses on wide rows of output that it saves.
  if (problem.row_bytes() >= 64 && problem.can_group()) return Strategy::grouped;
  // Direct would have every thread scan the index, and would leave a hot slot to one of them.
  if (4 * copy_bytes <= input_bytes(problem)) return Strategy::privatized;
  // Widening a whole output for a few updates costs more than sorting them.
  const bool sparse = !problem.in_place() && problem.slots > 8 * problem.updates;
  return sparse && problem.can_group() ? Strategy::grouped : Strategy::direct;
}

}  // namespace strew::detail::cpu
