// Why each GPU strategy is chosen. The host never sees the index, so each choice must hold up
// whether it turns out uniform, sorted or hot.
#include <algorithm>
#include <cstdint>

#include "strew/kernels/gpu/partition.h"
#include "strew/kernels/gpu/pipelines.h"

namespace strew::detail::gpu {
namespace {

// Even if all of these hit one slot, their atomics take no longer than a sort takes to launch.
constexpr std::int64_t kFewUpdates = 1 << 14;

// From here up, a thread that walks sorted rows reads whole sectors.
constexpr std::int64_t kSectorBytes = 32;

// Below this, the three launches of a partition cost more than they save.
constexpr std::int64_t kManyUpdates = 1 << 22;

std::int64_t resident_threads(const vendor::Properties& device) {
  return std::int64_t{device.multiprocessors} * device.threads_per_multiprocessor;
}

std::int64_t few_elements(const vendor::Properties& device) {
  return 16 * resident_threads(device);
}

std::int64_t accumulator_bytes(const Problem& problem) {
  return problem.out_elements() * static_cast<std::int64_t>(problem.cell_size());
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
  // A partition moves each element by itself, where the atomics of a row share sectors.
  if (problem.width > 2 && !problem.is<IntoEstimates>()) return false;
  // Beyond L2 an atomic costs a sector read and written, which only helps if updates share sectors.
  const std::int64_t bytes = accumulator_bytes(problem);
  const std::int64_t least_sharing = problem.is<IntoEstimates>() ? 1 : 2;  // It takes more atomics.
  return bytes > device.l2_bytes && problem.updates * kSectorBytes >= least_sharing * bytes &&
         can_privatize(device, problem);
}

// Setting up shared memory takes about as long as a launch, so it must have work to save.
bool suits_plain_atomics(const vendor::Properties& device, const Problem& problem) {
  constexpr std::int64_t kLongestQueue = 1500;
  // Batches that lie side by side in the output queue for one line, and not together as a row does.
  const std::int64_t sharers =
      problem.out.batch_stride == 1 ? std::min<std::int64_t>(problem.batches, 32) : 1;
  return problem.updates <= kFewUpdates &&
         problem.value_elements() <= 6 * resident_threads(device) &&
         problem.updates * sharers < kLongestQueue * problem.slots;
}

// Both costs are in atomics within L2, and are fitted to the benchmark's sweep.
bool is_worth_sorting(const vendor::Properties& device, const Problem& problem) {
  // Atomics on a narrow type go to a wide copy of the output, which is cleared and then rounded.
  const std::int64_t copied = problem.in_place() ? 0 : problem.out_elements();
  if (problem.row_bytes() < kSectorBytes && copied <= problem.value_elements()) return false;
  const std::int64_t each_atomic = accumulator_bytes(problem) > device.l2_bytes ? 2 : 1;
  constexpr std::int64_t kSortedInOneLaunch = 1 << 12;
  const std::int64_t launches =
      resident_threads(device) * (problem.updates <= kSortedInOneLaunch ? 16 : 96);
  return problem.value_elements() * each_atomic + 2 * copied > launches + 16 * problem.updates;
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

  if (problem.can_group() && !ordered && is_worth_sorting(device, problem)) return by_runs;
  // With no sort to pay for, runs win unless the problem is all launch or the rows are narrow.
  const bool copy_is_costly = !problem.in_place() &&
                              problem.out_elements() > few_elements(device) &&
                              problem.out_elements() > problem.value_elements();
  if (problem.can_group() && ordered && copy_is_costly) return by_runs;
  if (suits_plain_atomics(device, problem)) return Strategy::direct;
  if (problem.can_group() && ordered && problem.row_bytes() >= kSectorBytes) return by_runs;
  return by_atomics;
}

}  // namespace strew::detail::gpu
