#include <cstdint>
#include <type_traits>

#include "strew/kernels/gpu/primitives/fill_unmarked.h"
#include "strew/kernels/gpu/segmented/dotted_rows.h"

namespace strew::detail::gpu {
namespace {

// A thread owns one update, in the order of the groups, and takes its heads in turn.
template <class Acc>
__global__ void __launch_bounds__(kBlockThreads)
    sum_parts(LaunchPredicate predicate, const Groups groups, const Acc* partial_dots,
              std::int64_t heads, std::int64_t parts_each, const Elements to) {
  const std::int64_t update = thread_number();
  if (!predicate.wait_and_test() || update >= groups.count) return;
  if (groups.unusable != nullptr && *groups.unusable != 0) return;
  const bool is_dropped = groups.slots[update] == groups.dropped;
  const std::uint32_t position = groups.positions[update];
  const Acc* part = partial_dots + update;
  for (std::int64_t head = 0; head < heads; ++head) {
    double sum = 0;
#pragma unroll 4
    for (std::int64_t i = 0; i < parts_each; ++i, part += groups.count) sum += *part;
    if (!is_dropped) to.store({0, position, head}, static_cast<Acc>(sum));
  }
}

}  // namespace

void join_dots(Queue& queue, const Problem& problem, const Groups& groups, DotParts parts,
               const void* partial_dots) {
  const Elements& to = problem.its_dots().to;
  const std::int64_t heads = problem.gathering().heads;
  // The groups do not say where a dropped update came from.
  fill_unmarked(queue, to, {1, problem.updates, heads}, 0, nullptr);
  const auto launch = [&](const auto* typed) {
    queue.launch(sum_parts<std::decay_t<decltype(*typed)>>, groups.count, {}, groups, typed, heads,
                 parts.count / heads, to);
  };
  problem.dtype == DType::f64 ? launch(static_cast<const double*>(partial_dots))
                              : launch(static_cast<const float*>(partial_dots));
}

}  // namespace strew::detail::gpu
