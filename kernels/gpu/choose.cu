// Why each GPU strategy is chosen. The host never sees the index, so each choice must hold up
// whether it turns out uniform, sorted or hot.
#include <cstdint>

#include "strew/kernels/gpu/pipelines.h"

namespace strew::detail::gpu {
namespace {

// Even if all of these hit one slot, their atomics take no longer than a sort takes to launch.
constexpr std::int64_t kFewUpdates = 1 << 14;

// From here up, a row's atomics cost more than sorting its position.
constexpr std::int64_t kWideRowBytes = 64;

// From here up, a thread that walks sorted rows reads whole sectors.
constexpr std::int64_t kSectorBytes = 32;

}  // namespace

Strategy choose_strategy(const vendor::Properties& device, const Problem& problem) {
  const bool privatizable = can_privatize(device, problem);
  if (problem.counts) return privatizable ? Strategy::privatized : Strategy::direct;

  // Atomics on a narrow type go to a wide copy of the output, which costs three passes over it.
  const std::int64_t device_threads =
      std::int64_t{device.multiprocessors} * device.threads_per_multiprocessor;
  const bool copy_is_costly = !problem.in_place() && problem.out_elements() > 16 * device_threads &&
                              problem.out_elements() > problem.value_elements();
  const bool small =
      problem.updates <= kFewUpdates && problem.value_elements() <= 16 * device_threads;
  if (small && !copy_is_costly) return Strategy::direct;

  if (problem.can_group()) {
    // Wrapping moves negative indices to the end, so a sorted index may not stay sorted.
    const bool sorted = problem.sorted && std::get<IndexMap>(problem.map).bounds != Bounds::wrap;
    if (sorted && (copy_is_costly || problem.row_bytes() >= kSectorBytes)) {
      return Strategy::segmented;
    }
    if (copy_is_costly || problem.row_bytes() >= kWideRowBytes) return Strategy::grouped;
  }
  return privatizable ? Strategy::privatized : Strategy::direct;
}

}  // namespace strew::detail::gpu
