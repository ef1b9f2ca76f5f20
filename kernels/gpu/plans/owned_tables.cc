#include "strew/kernels/gpu/plans/owned_tables.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace strew::detail::gpu {
namespace {

// tuning/ depends on nothing, so it cannot say this itself.
static_assert(kSharedEvictionPeriod == 2 * kEvictionPeriod);

std::int64_t cell_bytes(const Problem& problem) {
  return static_cast<std::int64_t>(problem.is<RoundedSegments>() ? sizeof(double)
                                                                 : problem.cell_size());
}

// It has room for twice the evictions that are drawn on average, and a margin for short scans.
std::int64_t log_size(const Problem& problem) {
  return problem.sums_in_f32() ? 2 * problem.updates / kSharedEvictionPeriod + 64 : 0;
}

std::int64_t bytes_beside_cells(const Problem& problem) {
  return (problem.fold == Fold::sum ? kSpareCells * cell_bytes(problem) : 0) +
         log_size(problem) * std::int64_t{sizeof(LoggedSum)};
}

std::int64_t least_shares(const Properties& device, const Problem& problem) {
  const auto room =
      static_cast<std::int64_t>(device.shared_bytes_per_block - kMaxStaticSharedBytes);
  const std::int64_t cells = (room - bytes_beside_cells(problem)) / cell_bytes(problem);
  return ceil_div<std::int64_t>(problem.slots, std::min<std::int64_t>(cells, kMostOwnedCells));
}

}  // namespace

bool suits_owned_tables(const Properties& device, const Problem& problem) {
  const bool is_exact = problem.is<RoundedSegments>();
  if (!(problem.is<IndexByBatch>() || problem.is<IndexMap>()) || !problem.is<AnyOrder>() ||
      !problem.is<PlainValues>() || problem.width != 1 ||
      problem.updates > (problem.sums_in_f32() ? kMostLoggedUpdates : INT32_MAX) ||
      problem.slots > INT32_MAX || (is_exact && problem.dtype == DType::f64)) {
    return false;
  }
  // Where most slots keep their values, the time must follow the updates.
  constexpr std::int64_t kMostSlotsEachUpdate = 16;
  if (!problem.its_epilogue().fills && problem.slots > kMostSlotsEachUpdate * problem.updates)
    return false;
  // An exact sum would otherwise need a sort, so it can afford more contention and more scans.
  const std::int64_t least_slots = is_exact ? kBlockThreads : 2 * kMaxBlockThreads;
  const std::int64_t most_scans = is_exact ? 5 : 3;
  const std::int64_t shares = least_shares(device, problem);
  const std::int64_t elements = problem.updates + problem.slots;
  return problem.slots >= least_slots && elements >= kOwnedTableDepth * kBlockThreads &&
         shares * problem.updates <= most_scans * elements &&
         2 * problem.batches * shares >= device.multiprocessors &&
         problem.batches * shares <= INT32_MAX;
}

OwnedTablePlan plan_owned_tables(const Properties& device, const Problem& problem) {
  const std::int64_t shares = least_shares(device, problem);
  const auto slots_each = ceil_div<std::int64_t>(problem.slots, shares);
  const std::int64_t threads = std::clamp<std::int64_t>(bit_floor(slots_each) / kOwnedTableDepth,
                                                        kBlockThreads, kMaxBlockThreads);
  const std::int64_t bytes = slots_each * cell_bytes(problem) + bytes_beside_cells(problem);
  return {{static_cast<int>(threads), static_cast<std::size_t>(bytes)},
          static_cast<unsigned>(shares),
          static_cast<unsigned>(slots_each),
          static_cast<unsigned>(log_size(problem)),
          /*narrows_index=*/problem.index().is_64_bit && problem.batches_each() >= 4};
}

}  // namespace strew::detail::gpu
