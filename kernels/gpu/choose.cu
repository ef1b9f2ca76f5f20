// Why each GPU strategy is chosen. The host never sees the index, so each choice must hold up
// whether it turns out uniform, sorted or hot.
#include <cstdint>

#include "strew/kernels/gpu/partition.h"
#include "strew/kernels/gpu/pipelines.h"

namespace strew::detail::gpu {
namespace {

// Even if all of these hit one slot, their atomics take no longer than a sort takes to launch.
constexpr std::int64_t kFewUpdates = 1 << 14;

// From here up, a row's atomics cost more than sorting its position.
constexpr std::int64_t kWideRowBytes = 64;

// From here up, a thread that walks sorted rows reads whole sectors.
constexpr std::int64_t kSectorBytes = 32;

// Below this, the three launches of a partition cost more than they save.
constexpr std::int64_t kManyUpdates = 1 << 22;

bool is_worth_partitioning(const vendor::Properties& device, const Problem& problem) {
  if (!problem.can_partition() || problem.updates < kManyUpdates) return false;
  if (problem.counts) {
    // Each bucket is counted in shared memory, where atomics are several times as quick as in L2.
    const bool fits_whole = problem.slots * sizeof(std::uint32_t) <= device.shared_bytes_per_block;
    return !fits_whole && problem.slots <= kMaxBuckets * counting_window(device) &&
           problem.updates >= 16 * std::int64_t{problem.slots};
  }
  // Beyond L2 an atomic costs a sector read and written, which only helps if updates share sectors.
  const auto bytes =
      static_cast<std::int64_t>(problem.out_elements() * accumulator_size(problem.dtype));
  return bytes > device.l2_bytes && problem.updates * kSectorBytes >= 2 * bytes &&
         can_privatize(device, problem);
}

}  // namespace

Strategy choose_strategy(const vendor::Properties& device, const Problem& problem) {
  const bool privatizable = can_privatize(device, problem);
  const Strategy by_atomics = is_worth_partitioning(device, problem) ? Strategy::partitioned
                              : privatizable                         ? Strategy::privatized
                                                                     : Strategy::direct;
  if (problem.counts) return by_atomics;

  // Wrapping moves negative indices to the end, so a sorted index may not stay sorted.
  const bool ordered = problem.is_grouped ||
                       (problem.sorted && std::get<IndexMap>(problem.map).bounds != Bounds::wrap);
  if (problem.is_fused()) return ordered ? Strategy::segmented : Strategy::grouped;

  // Atomics on a narrow type go to a wide copy of the output, which costs three passes over it.
  const std::int64_t device_threads =
      std::int64_t{device.multiprocessors} * device.threads_per_multiprocessor;
  const bool copy_is_costly = !problem.in_place() && problem.out_elements() > 16 * device_threads &&
                              problem.out_elements() > problem.value_elements();
  const bool small =
      problem.updates <= kFewUpdates && problem.value_elements() <= 16 * device_threads;
  if (small && !copy_is_costly) return Strategy::direct;

  if (problem.can_group()) {
    if (ordered && (copy_is_costly || problem.row_bytes() >= kSectorBytes)) {
      return Strategy::segmented;
    }
    if (copy_is_costly || problem.row_bytes() >= kWideRowBytes) return Strategy::grouped;
  }
  return by_atomics;
}

}  // namespace strew::detail::gpu
