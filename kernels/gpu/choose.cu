// Why each GPU strategy is chosen. The host never sees the index, so each choice must hold up
// whether it turns out uniform, sorted or hot. The factors are fitted to the benchmark's sweep.
#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/gpu/locating.h"
#include "strew/kernels/gpu/pipelines.h"
#include "strew/kernels/gpu/table_plans.h"
#include "strew/kernels/gpu/touched_slots.h"

namespace strew::detail::gpu {
namespace {

// Even if all of these hit one slot, their atomics take no longer than a sort takes to launch.
constexpr std::int64_t kFewUpdates = 1 << 14;

std::int64_t few_elements(const vendor::Properties& device) {
  return 16 * device.resident_threads();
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
  const std::int64_t waves = problem.updates / device.resident_threads();
  if (waves < 16 || problem.is<IntoDigits>() || !problem.can_partition() ||
      !fits_buckets(device, problem)) {
    return false;
  }
  const std::int64_t bytes = problem.accumulator_bytes();
  if (bytes > device.l2_bytes) {
    // There an atomic costs a sector read and written, which only helps if updates share sectors.
    // A partition moves each element by itself, where the atomics of a row share them anyway.
    return problem.width <= (problem.is<IntoEstimates>() ? 4 : 2) &&
           2 * problem.updates * kSectorBytes >= bytes;
  }
  // Within L2, shared memory gains much on counts and a little on sums. The rest mostly only read.
  const auto shared_bytes = static_cast<std::int64_t>(device.shared_bytes_per_block);
  if (problem.counts) return problem.slots * std::int64_t{sizeof(std::uint32_t)} > shared_bytes;
  return problem.width == 1 && problem.fold == Fold::sum && !problem.is<IntoEstimates>() &&
         bytes > shared_bytes && waves >= 160;
}

unsigned columns_held(const vendor::Properties& device, const Problem& problem) {
  return panel_columns(device, {problem.cell_size(), 0}, problem.value_grid(), problem.slots);
}

double real(std::int64_t number) { return static_cast<double>(number); }

// A narrow type goes to wide accumulators, which are cleared and then rounded.
double cost_of_widening(const vendor::Properties& device, const Problem& problem) {
  if (problem.in_place()) return 0;
  const bool is_sparse = TouchedSlots::suit(device, problem);
  const std::int64_t rows = is_sparse ? TouchedSlots::count_for(problem) : problem.slots;
  const double sectors =
      real(problem.batches * rows * accumulator_row_bytes(problem)) / kSectorBytes;
  return 3.6 * sectors + (is_sparse ? 2 * real(problem.updates) : 0);
}

// Costs are in atomics on a sector within L2.
double cost_by_atomics(const vendor::Properties& device, const Problem& problem) {
  const double widening = cost_of_widening(device, problem);
  const double elements = real(problem.value_elements());
  if (const unsigned columns = columns_held(device, problem))
    return widening + (0.22 + 1.1 / columns) * elements + 0.5 * real(problem.out_elements());
  const std::int64_t row_bytes = accumulator_row_bytes(problem);
  const std::int64_t rows = problem.batches * problem.updates;
  const std::int64_t touched = std::min(rows * row_bytes, problem.accumulator_bytes());
  // Any fold but a sum waits for a load before each atomic.
  const double each = (touched > device.l2_bytes ? 1.7 : 1) * (problem.fold == Fold::sum ? 1 : 1.5);
  const bool evicts = problem.sums_in_f32() && problem.updates > kMostAdditions;
  const double launches = evicts ? real(device.resident_threads()) : 0;
  return widening + launches + each * real(rows * ceil_div(row_bytes, kSectorBytes)) +
         0.067 * elements;
}

double cost_by_sorting(const vendor::Properties& device, const Problem& problem) {
  const double launches = 4.2 * real(device.resident_threads());
  // A sort is slower in its first few waves, and where the lanes of a warp share their counters.
  const double sorting = (problem.slots < 32 ? 7 : 2.7) * real(problem.updates) +
                         1.3 * real(std::min(problem.updates, 4 * device.resident_threads()));
  const bool has_vectors = problem.row_bytes() % 16 == 0;
  const double row = 0.93 * real(problem.row_bytes()) / kSectorBytes +
                     (has_vectors ? 0 : 0.031 * real(problem.width));
  return launches + sorting + row * real(problem.batches * problem.updates);
}

// The worst that the index can do to plain atomics is then about the time of a launch.
bool cannot_be_very_hot(const Problem& problem) {
  return problem.updates * turns_for_each_update(problem) <= kShortQueue ||
         is_worth_merging(problem);
}

// Runs read the values as they are, where the bids of narrow floats are first written out.
bool should_bid(const vendor::Properties& device, const Problem& problem) {
  if (!can_bid(problem)) return false;
  const Problem auction = auction_for(problem);
  const double writing = problem.in_place() ? 0 : 0.5 * real(problem.value_elements());
  return !problem.can_group() || is_worth_partitioning(device, auction) ||
         cost_by_atomics(device, auction) + writing < cost_by_sorting(device, problem);
}

// An index by element, or values in columns, rule out runs. Doing without such a form costs a pass,
// which only a large problem can win back, or one whose wide copy would be large.
bool prefers_layout(const vendor::Properties& device, const Problem& problem, Strategy requested) {
  if (requested != Strategy::automatic)
    return requested == Strategy::direct || requested == Strategy::privatized;
  if (!problem.in_place() &&
      problem.out_elements() > 4 * problem.value_elements() + few_elements(device))
    return false;
  // Columns suit atomics less well than rows do, so a copy into rows for a sort pays sooner.
  if (!problem.by_element &&
      cost_by_atomics(device, problem) > 0.9 * cost_by_sorting(device, problem))
    return false;
  if (problem.value_elements() < few_elements(device) || columns_held(device, problem) != 0)
    return true;
  return problem.by_element ? problem.accumulator_bytes() / problem.batches <= device.l2_bytes
                            : problem.width < 16;
}

}  // namespace

Strategy choose_strategy(const vendor::Properties& device, const Problem& given) {
  const Problem& problem = should_bid(device, given) ? auction_for(given) : given;
  const bool privatizable = can_privatize(device, problem);
  const Strategy by_atomics = is_worth_partitioning(device, problem) ? Strategy::partitioned
                              : privatizable                         ? Strategy::privatized
                                                                     : Strategy::direct;
  if (problem.counts) return by_atomics;
  if (problem.sums_into_table()) return is_small(device, problem) ? Strategy::direct : by_atomics;

  const bool ordered = problem.is_grouped || problem.sorted;
  const Strategy by_runs = ordered ? Strategy::segmented : Strategy::grouped;
  if (problem.is_fused() || problem.has_summary() || problem.is<InOrder>()) return by_runs;
  if (problem.is<RoundedRuns>()) {
    if (problem.can_group() && !suits_exact_table(device, problem, ordered)) return by_runs;
    return is_small(device, problem) || !privatizable ? Strategy::direct : Strategy::privatized;
  }

  if (problem.can_group() && ordered) {
    // With no sort to pay for, runs win unless the problem is all launch or the rows are narrow.
    const bool is_all_launch =
        problem.updates <= kFewUpdates && problem.value_elements() <= 6 * device.resident_threads();
    const bool copy_is_costly =
        !problem.in_place() &&
        problem.out_elements() > std::max(few_elements(device), problem.value_elements());
    if (copy_is_costly || (problem.row_bytes() >= kSectorBytes && !is_all_launch)) return by_runs;
  } else if (problem.can_group() && by_atomics != Strategy::partitioned &&
             cost_by_sorting(device, problem) < cost_by_atomics(device, problem)) {
    return by_runs;
  }
  return cannot_be_very_hot(problem) ? Strategy::direct : by_atomics;
}

bool prefers_special_form(const vendor::Properties& device, const Problem& problem,
                          Strategy requested) {
  if (!problem.has_summary()) return prefers_layout(device, problem, requested);
  if (problem.by_element)
    return can_bid(problem) && prefers_layout(device, auction_for(problem), requested);
  if (requested != Strategy::automatic)
    return goes_by_runs(requested) ? problem.can_group() : can_bid(problem);
  return can_bid(problem) || (problem.can_group() && problem.row_bytes() >= kSectorBytes / 2);
}

}  // namespace strew::detail::gpu
