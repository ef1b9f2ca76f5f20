#include "strew/kernels/gpu/atomic/plans/table_plans.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace strew::detail::gpu {
namespace {

// Values that a thread takes in one round.
constexpr std::int64_t kDepth = 4;

// With a replica for each lane of a warp, no cell can be hot.
constexpr unsigned kEnoughReplicas = 32;

std::int64_t values_per_block(const Properties& device, Grid values) {
  return std::max(values.size() / device.multiprocessors, kDepth * kBlockThreads);
}

int threads_for(std::int64_t values_per_block) {
  return static_cast<int>(std::clamp<std::int64_t>(bit_floor(values_per_block / kDepth),
                                                   kBlockThreads, kMaxBlockThreads));
}

std::size_t room_bytes(const Properties& device, TableNeeds needs) {
  return device.shared_bytes_per_block - kMaxStaticSharedBytes - needs.spare_bytes;
}

}  // namespace

// Each replica has a spare element, for what goes nowhere.
std::int64_t dense_room(const Properties& device, TableNeeds needs) {
  return static_cast<std::int64_t>(room_bytes(device, needs) / needs.element_bytes) - 1;
}

std::size_t dense_bytes(TableNeeds needs, std::int64_t elements, unsigned replicas) {
  return needs.spare_bytes + (elements + 1) * replicas * needs.element_bytes;
}

unsigned panel_columns(const Properties& device, TableNeeds needs, Grid values, Slot slots) {
  // Wider panels have more to flush, and narrower ones would not read whole sectors.
  constexpr std::int64_t kMost = 64;
  constexpr std::int64_t kLeast = 8;
  const std::int64_t room = std::min(dense_room(device, needs) / slots, kMost);
  if (room < std::min(values.width, kLeast)) return 0;
  const std::int64_t across = values.width <= room ? 1 : ceil_div(values.width, bit_floor(room));
  const std::int64_t columns =
      across == 1 ? values.width : round_up(ceil_div(values.width, across), kLeast);

  const std::int64_t per_block = std::min(values_per_block(device, values), values.rows * columns);
  const bool fills_blocks = values.batches * across == 1 || per_block >= kBlockThreads;
  const bool fits_grid = values.batches * across <= INT32_MAX;
  // Whole rows would have coalesced their atomics, so a panel must merge more to be worth a flush.
  const bool merges_enough = per_block >= (across == 1 ? 1 : 4) * (slots * columns);
  return fills_blocks && fits_grid && merges_enough ? columns : 0;
}

TablePlan plan_dense(const Properties& device, TableNeeds needs, Grid values, Slot slots,
                     unsigned columns) {
  // Replicas lie in different banks. An add that is a compare-exchange loop needs all that fit.
  constexpr unsigned kMostReplicas = 128;
  const std::size_t most_bytes = device.shared_bytes_per_block - kMaxStaticSharedBytes;
  const std::size_t budget =
      needs.spare_bytes != 0 ? most_bytes : std::min(most_bytes, device.default_shared_bytes);
  const std::int64_t per_block = std::min(values_per_block(device, values), values.rows * columns);
  const std::int64_t elements = std::int64_t{slots} * columns;
  const int threads = threads_for(per_block);
  const auto most_replicas =
      std::min<std::int64_t>({kMostReplicas, per_block / elements,
                              std::max<std::int64_t>(per_block / threads, kEnoughReplicas)});
  unsigned replicas = 1;
  while (2 * replicas <= most_replicas && dense_bytes(needs, elements, 2 * replicas) <= budget)
    replicas *= 2;
  // A thread's number picks its replica. Unless there are more replicas than columns, each column
  // would use only one, and the rest would just put neighbouring columns in the same bank.
  if (columns % replicas == 0) replicas = 1;
  return {{threads, dense_bytes(needs, elements, replicas)},
          replicas,
          /*is_dense=*/true,
          replicas < kEnoughReplicas &&
              per_block >= device.tuning.launches.values_to_look_for_hot_cells};
}

TablePlan plan_cache(const Properties& device, TableNeeds needs, Grid values, std::int64_t waves) {
  const std::size_t entry_bytes = needs.element_bytes + sizeof(std::uint32_t);
  const std::int64_t per_block = values_per_block(device, {1, values.size() / waves, 1});
  // A third of the room stays free as L1, which holds the loads that are in flight.
  const std::int64_t entries =
      bit_floor(std::min<std::int64_t>(room_bytes(device, needs) * 2 / 3 / entry_bytes,
                                       std::max<std::int64_t>(per_block / 8, kBlockThreads)));
  return {{threads_for(per_block), needs.spare_bytes + entries * entry_bytes},
          static_cast<unsigned>(entries),
          /*is_dense=*/false,
          per_block >= device.tuning.launches.values_to_look_for_hot_cells,
          waves};
}

}  // namespace strew::detail::gpu
