#include "strew/kernels/gpu/atomic/plans/contention.h"

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/gpu/tuning/limits.h"

namespace strew::detail::gpu {
namespace {

// How far one update's atomics lengthen the queue of its slot.
std::int64_t queue_steps_per_update(const Properties& device, const Problem& problem) {
  const LaunchTuning& tuning = device.tuning.launches;
  return ceil_div(std::min(problem.accumulator_row_bytes(), tuning.l2_slice_bytes),
                  tuning.l2_step_bytes);
}

// Batches whose accumulators share a line also share its queue.
std::int64_t longest_queue(const Properties& device, const Problem& problem) {
  constexpr std::int64_t kLineBytes = 4 * kSectorBytes;
  const std::int64_t sharing = std::clamp<std::int64_t>(
      kLineBytes / (problem.slots * problem.accumulator_row_bytes()), 1, problem.batches);
  return sharing * problem.updates * queue_steps_per_update(device, problem);
}

std::int64_t lanes_per_update(const Properties& device, const Problem& problem) {
  return problem.width / atomic_elements(device, problem);
}

// Lanes compare their cells as 32-bit numbers.
bool can_aggregate(const Problem& problem) { return problem.accumulator_span() <= kMaxSlots; }

// With more updates, a slot could be too hot and still escape a sample.
bool can_be_sampled(const Properties& device, const Problem& problem) {
  return problem.updates <= device.tuning.launches.sampled_waves * device.resident_threads() &&
         problem.is<IndexMap>();
}

std::int64_t waves_of_batches(const Properties& device, const Problem& problem) {
  if (!problem.is<IndexByBatch>()) return 1;
  return std::min(ceil_div(problem.accumulator_bytes(), device.l2_bytes / 4), problem.batches);
}

// None if a copy in f64 would crowd L2, or if clearing it and adding it back would cost much beside
// the updates. The fast path of a small problem has vector atomics, which the copy cannot take.
std::uint32_t wide_replicas(const Properties& device, const Problem& problem) {
  const LaunchTuning& tuning = device.tuning.launches;
  const std::int64_t span = problem.accumulator_span();
  const std::int64_t affordable = problem.value_elements() / tuning.values_per_wide_sum;
  if (span > affordable || span * std::int64_t{sizeof(double)} > device.l2_bytes / 4 ||
      can_be_sampled(device, problem)) {
    return 0;
  }
  constexpr std::int64_t kMostReplicas = 8;
  constexpr std::int64_t kEnoughSums = 1 << 14;
  return static_cast<std::uint32_t>(std::min(bit_floor(kEnoughSums / span), kMostReplicas));
}

}  // namespace

int atomic_elements(const Properties& device, const Problem& problem) {
  const auto is_aligned = [&](const Elements& rows) {
    return rows.holds_packs(kAtomicVector, problem.width);
  };
  // Accumulators that are not the output are packed scratch memory, and so are aligned.
  const bool takes_vectors = device.has_vector_atomics && problem.sums_in_f32() &&
                             !problem.is<IndexByElement>() && is_aligned(problem.typed_values()) &&
                             (!problem.in_place() || is_aligned(problem.typed_out()));
  return takes_vectors ? kAtomicVector : 1;
}

bool has_short_queue(const Properties& device, const Problem& problem) {
  return longest_queue(device, problem) <= device.tuning.launches.short_queue;
}

bool is_worth_aggregating(const Properties& device, const Problem& problem) {
  const std::int64_t updates_per_warp = kLeastWarpLanes / lanes_per_update(device, problem);
  return !has_short_queue(device, problem) && can_aggregate(problem) &&
         longest_queue(device, problem) <= updates_per_warp * device.tuning.launches.short_queue;
}

AtomicsPlan plan_atomics(const Properties& device, const Problem& problem, Strategy strategy,
                         TableNeeds needs) {
  const bool aggregates = is_worth_aggregating(device, problem);
  const std::int64_t waves = waves_of_batches(device, problem);
  if (!problem.is_long_f32_sum())
    return {aggregates, /*evicts=*/false, /*allows_fast_path=*/true, /*wide_replicas=*/0, waves};
  if (strategy == Strategy::direct) {
    // With aggregation a cell receives one add from each warp, which may be few enough.
    const std::int64_t lanes = lanes_per_update(device, problem);
    if (lanes < kLeastWarpLanes && can_aggregate(problem)) {
      const std::int64_t warps = ceil_div(problem.updates * lanes, kLeastWarpLanes);
      return {/*aggregates=*/true, /*evicts=*/warps >= kMostAdditions};
    }
  } else if (strategy == Strategy::privatized &&
             panel_columns(device, needs, problem.value_grid(), problem.slots) != 0) {
    // A cell receives the total of each block, and what the blocks evict. Half of the allowance is
    // left for the additions in shared memory.
    const std::int64_t atomics =
        2 * std::int64_t{device.multiprocessors} + problem.updates / kSharedEvictionPeriod;
    if (atomics <= kMostAdditions / 2)
      return {aggregates, /*evicts=*/false, /*allows_fast_path=*/false};
  }
  const std::uint32_t replicas = strategy != Strategy::direct ? wide_replicas(device, problem) : 0;
  return {aggregates, /*evicts=*/replicas == 0, /*allows_fast_path=*/true, replicas, waves};
}

LowContentionPlan plan_low_contention(const Properties& device, const Problem& problem) {
  const LaunchTuning& tuning = device.tuning.launches;
  const std::int64_t row_bytes = problem.accumulator_row_bytes();
  const std::int64_t sectors =
      problem.batches * problem.updates * ceil_div(row_bytes, kSectorBytes);
  const bool is_small = can_be_sampled(device, problem);
  // This many updates to one slot take as long as a table would.
  const std::int64_t most_updates = (tuning.short_queue + sectors / tuning.sectors_per_queue_step) /
                                    queue_steps_per_update(device, problem);
  const std::int64_t most_repeats = kContentionSamples * most_updates / problem.updates;
  return {is_small && sectors <= tuning.plain_atomic_waves * device.resident_threads(), is_small,
          static_cast<int>(std::clamp<std::int64_t>(most_repeats, 1, kContentionSamples)),
          static_cast<std::uint32_t>(bit_floor(kSectorBytes / row_bytes)),
          problem.updates / kContentionSamples};
}

}  // namespace strew::detail::gpu
