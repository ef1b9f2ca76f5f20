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

std::int64_t few_elements(const vendor::Properties& device) {
  return std::int64_t{16} * device.multiprocessors * device.threads_per_multiprocessor;
}

bool is_small(const vendor::Properties& device, const Problem& problem) {
  return problem.updates <= kFewUpdates && problem.value_elements() <= few_elements(device);
}

// A table has several words for each element, which must stay in L2 or be few beside the values.
bool suits_exact_table(const vendor::Properties& device, const Problem& problem, bool ordered) {
  const auto words =
      problem.dtype == DType::f64 ? full_layout<double>().words() : full_layout<float>().words();
  const std::int64_t digit_bytes = problem.out_elements() * words * 8;
  if (is_small(device, problem)) return digit_bytes <= device.l2_bytes / 2;
  if (problem.row_bytes() >= (ordered ? kSectorBytes / 2 : kSectorBytes)) return false;
  return problem.dtype == DType::f64 ? digit_bytes <= 4 * device.l2_bytes
                                     : problem.out_elements() <= 2 * problem.value_elements();
}

bool is_worth_partitioning(const vendor::Properties& device, const Problem& problem) {
  if (problem.is<IntoDigits>() || !problem.can_partition() || problem.updates < kManyUpdates)
    return false;
  if (problem.counts) {
    // Each bucket is counted in shared memory, where atomics are several times as quick as in L2.
    const bool fits_whole = problem.slots * sizeof(std::uint32_t) <= device.shared_bytes_per_block;
    return !fits_whole && problem.slots <= kMaxBuckets * counting_window(device) &&
           problem.updates >= 16 * std::int64_t{problem.slots};
  }
  // Beyond L2 an atomic costs a sector read and written, which only helps if updates share sectors.
  const auto bytes = static_cast<std::int64_t>(problem.out_elements() * problem.cell_size());
  const std::int64_t least_sharing = problem.is<IntoEstimates>() ? 1 : 2;  // It takes more atomics.
  return bytes > device.l2_bytes && problem.updates * kSectorBytes >= least_sharing * bytes &&
         can_privatize(device, problem);
}

}  // namespace

Strategy choose_strategy(const vendor::Properties& device, const Problem& problem) {
  const bool privatizable = can_privatize(device, problem);
  const Strategy by_atomics = is_worth_partitioning(device, problem) ? Strategy::partitioned
                              : privatizable                         ? Strategy::privatized
                                                                     : Strategy::direct;
  if (problem.counts) return by_atomics;
  if (problem.sums_into_table()) return is_small(device, problem) ? Strategy::direct : by_atomics;

  const bool ordered = problem.is_grouped || problem.sorted;
  const Strategy by_runs = ordered ? Strategy::segmented : Strategy::grouped;
  if (problem.is_fused() || problem.is<InOrder>()) return by_runs;
  if (problem.is<RoundedRuns>()) {
    if (problem.can_group() && !suits_exact_table(device, problem, ordered)) return by_runs;
    return is_small(device, problem) || !privatizable ? Strategy::direct : Strategy::privatized;
  }

  // Atomics on a narrow type go to a wide copy of the output, which costs three passes over it.
  const bool copy_is_costly = !problem.in_place() &&
                              problem.out_elements() > few_elements(device) &&
                              problem.out_elements() > problem.value_elements();
  if (is_small(device, problem) && !copy_is_costly) return Strategy::direct;

  if (problem.can_group()) {
    if (ordered && (copy_is_costly || problem.row_bytes() >= kSectorBytes)) {
      return Strategy::segmented;
    }
    if (copy_is_costly || problem.row_bytes() >= kWideRowBytes) return Strategy::grouped;
  }
  return by_atomics;
}

}  // namespace strew::detail::gpu
