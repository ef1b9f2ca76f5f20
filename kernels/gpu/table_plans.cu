#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/gpu/table_plans.h"

namespace strew::detail::gpu {
namespace {

// Values that a thread takes in one round.
constexpr std::int64_t kDepth = 4;

// With one for each lane, no cell can be hot.
constexpr unsigned kEnoughReplicas = 32;

// With fewer values for each block, looking for hot cells takes longer than they would.
constexpr std::int64_t kRepaysLooking = 1 << 13;

constexpr std::int64_t kLeastWarpLanes = 32;

std::int64_t power_within(std::int64_t number) { return std::int64_t{1} << floor_log2(number | 1); }

std::int64_t values_per_block(const vendor::Properties& device, Grid values) {
  return std::max(values.size() / device.multiprocessors, kDepth * kBlockThreads);
}

int threads_for(std::int64_t values_per_block) {
  return static_cast<int>(std::clamp<std::int64_t>(power_within(values_per_block / kDepth),
                                                   kBlockThreads, kMaxBlockThreads));
}

std::size_t room_bytes(const vendor::Properties& device, TableNeeds needs) {
  return device.shared_bytes_per_block - kMaxStaticSharedBytes - needs.spare_bytes;
}

}  // namespace

// Each replica has a spare element, for what goes nowhere.
std::int64_t dense_room(const vendor::Properties& device, TableNeeds needs) {
  return static_cast<std::int64_t>(room_bytes(device, needs) / needs.element_bytes) - 1;
}

std::size_t dense_bytes(TableNeeds needs, std::int64_t elements, unsigned replicas) {
  return needs.spare_bytes + (elements + 1) * replicas * needs.element_bytes;
}

unsigned panel_columns(const vendor::Properties& device, TableNeeds needs, Grid values,
                       Slot slots) {
  // Wider panels have more to flush, and narrower ones would not read whole sectors.
  constexpr std::int64_t kMost = 64;
  constexpr std::int64_t kLeast = 8;
  const std::int64_t room = std::min(dense_room(device, needs) / slots, kMost);
  if (room < std::min(values.width, kLeast)) return 0;
  const std::int64_t across = values.width <= room ? 1 : ceil_div(values.width, power_within(room));
  const std::int64_t columns =
      across == 1 ? values.width : round_up(ceil_div(values.width, across), kLeast);

  const std::int64_t per_block = std::min(values_per_block(device, values), values.rows * columns);
  const bool fills_blocks = values.batches * across == 1 || per_block >= kBlockThreads;
  const bool fits_grid = values.batches * across <= INT32_MAX;
  // Whole rows would have coalesced their atomics, so a panel must merge more to be worth a flush.
  const bool merges_enough = per_block >= (across == 1 ? 1 : 4) * (slots * columns);
  return fills_blocks && fits_grid && merges_enough ? columns : 0;
}

TablePlan plan_dense(const vendor::Properties& device, TableNeeds needs, Grid values, Slot slots,
                     unsigned columns) {
  // Replicas lie in different banks. An add that is a loop needs all the copies that it can get.
  constexpr unsigned kMostReplicas = 128;
  const std::size_t most_bytes = device.shared_bytes_per_block - kMaxStaticSharedBytes;
  const std::size_t budget =
      needs.spare_bytes != 0 ? most_bytes : std::min(most_bytes, vendor::kDefaultSharedBytes);
  const std::int64_t per_block = std::min(values_per_block(device, values), values.rows * columns);
  const std::int64_t elements = std::int64_t{slots} * columns;
  const int threads = threads_for(per_block);
  const auto most_replicas =
      std::min<std::int64_t>({kMostReplicas, per_block / elements,
                              std::max<std::int64_t>(per_block / threads, kEnoughReplicas)});
  unsigned replicas = 1;
  while (2 * replicas <= most_replicas && dense_bytes(needs, elements, 2 * replicas) <= budget)
    replicas *= 2;
  return {{threads, dense_bytes(needs, elements, replicas)},
          replicas,
          /*is_dense=*/true,
          replicas < kEnoughReplicas && per_block >= kRepaysLooking};
}

TablePlan plan_cache(const vendor::Properties& device, TableNeeds needs, Grid values) {
  const std::size_t entry_bytes = needs.element_bytes + sizeof(std::uint32_t);
  const std::int64_t per_block = values_per_block(device, values);
  // What shared memory leaves is L1, which holds the loads that are in flight.
  const std::int64_t entries =
      power_within(std::min<std::int64_t>(room_bytes(device, needs) * 2 / 3 / entry_bytes,
                                          std::max<std::int64_t>(per_block / 8, kBlockThreads)));
  return {{threads_for(per_block), needs.spare_bytes + entries * entry_bytes},
          static_cast<unsigned>(entries),
          /*is_dense=*/false,
          per_block >= kRepaysLooking};
}

bool suits_vector_atomics(const Problem& problem) {
  return problem.fold == Fold::sum && !is_integer(problem.dtype) &&
         problem.cell_size() == sizeof(float) && !problem.by_element &&
         problem.value_column_stride == 1 && problem.width % kAtomicVector == 0;
}

std::int64_t turns_for_each_update(const Problem& problem) {
  // A long row lies in one slice of L2, up to about this much of it.
  constexpr std::int64_t kSliceBytes = 1024;
  constexpr std::int64_t kBytesEachTurn = 128;
  return ceil_div(std::min(accumulator_row_bytes(problem), kSliceBytes), kBytesEachTurn);
}

bool is_worth_merging(const Problem& problem) {
  const std::int64_t lanes = problem.width / (suits_vector_atomics(problem) ? kAtomicVector : 1);
  const std::int64_t turns = problem.updates * turns_for_each_update(problem);
  return turns > kShortQueue && turns <= kLeastWarpLanes / lanes * kShortQueue &&
         problem.accumulator_span() <= kMaxSlots;
}

AtomicsPlan plan_atomics(const vendor::Properties& device, const Problem& problem,
                         Strategy strategy, TableNeeds needs, int thread_elements) {
  const bool merges = is_worth_merging(problem);
  if (!problem.sums_in_f32() || problem.updates <= kMostAdditions) return {merges};
  if (strategy == Strategy::direct) {
    // The warps that evict add last, and without merging, even their adds could be too many.
    const std::int64_t lanes = problem.width / thread_elements;
    if (lanes < kLeastWarpLanes && problem.accumulator_span() <= kMaxSlots) {
      const std::int64_t warps = ceil_div(problem.updates * lanes, kLeastWarpLanes);
      return {/*merges=*/true, /*evicts=*/warps >= kMostAdditions};
    }
  } else if (strategy == Strategy::privatized &&
             panel_columns(device, needs, problem.value_grid(), problem.slots) != 0) {
    // A cell gets the total of each block, and what they evict. The rest of the allowance is for
    // the additions in shared memory.
    const std::int64_t atomics =
        2 * std::int64_t{device.multiprocessors} + problem.updates / (2 * kEvictionPeriod);
    if (atomics <= kMostAdditions / 2) return {merges, /*evicts=*/false, /*allows_shortcut=*/false};
  }
  return {merges, /*evicts=*/true};
}

ShortcutPlan plan_shortcut(const vendor::Properties& device, const Problem& problem) {
  const std::int64_t row_bytes = accumulator_row_bytes(problem);
  const std::int64_t sectors =
      problem.batches * problem.updates * ceil_div(row_bytes, kSectorBytes);
  // With more updates, a slot could be too hot and still escape the sample.
  const bool is_small = problem.updates <= 4 * device.resident_threads() && !problem.by_element;
  // A queue this long takes as long as a table would.
  const std::int64_t longest_queue = (kShortQueue + sectors / 128) / turns_for_each_update(problem);
  const std::int64_t most_repeats = kShortcutSamples * longest_queue / problem.updates;
  return {is_small && sectors <= 2 * device.resident_threads(), is_small,
          static_cast<int>(std::clamp<std::int64_t>(most_repeats, 1, kShortcutSamples)),
          static_cast<std::uint32_t>(power_within(kSectorBytes / row_bytes)),
          problem.updates / kShortcutSamples};
}

}  // namespace strew::detail::gpu
