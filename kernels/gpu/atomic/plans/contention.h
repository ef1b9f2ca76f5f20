// Atomics on one address form a queue, and run one after another. The host never sees the index, so
// it plans for the longest queue that the sizes allow.
#pragma once

#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/atomic/plans/table_plans.h"
#include "strew/kernels/gpu/tuning/properties.h"
#include "strew/kernels/types/policies.h"

namespace strew::detail::gpu {

// How many adjacent elements one atomic adds. Only a sum of floats has a vector atomic, on a card
// that has the instruction, and with rows that are aligned to it.
int atomic_elements(const Properties& device, const Problem& problem);

// Whether the queue takes no longer than a launch, even if every update goes to one slot.
bool has_short_queue(const Properties& device, const Problem& problem);

// Whether it is longer than that, but warp aggregation is enough to make it that short.
bool is_worth_aggregating(const Properties& device, const Problem& problem);

struct AtomicsPlan {
  bool aggregates;                  // Within each warp, in the direct strategy.
  bool evicts = false;              // From the output, as long_sums.h describes.
  bool allows_fast_path = true;     // The one in low_contention.h, in the privatized strategy.
  std::uint32_t wide_replicas = 0;  // Of a copy in f64, which then takes the place of evictions.
  // Of privatized blocks. With several, they take a few batches at a time, whose output fits in L2.
  std::int64_t waves = 1;
};

// Evictions cost two more launches, so this avoids them wherever it can bound the atomics that one
// cell receives.
AtomicsPlan plan_atomics(const Properties& device, const Problem& problem, Strategy strategy,
                         TableNeeds needs);

// How many entries of the index each block samples to judge contention.
inline constexpr int kContentionSamples = 32;

struct LowContentionPlan {
  bool beats_dense;            // Whether uncontended atomics are quicker than a dense table,
  bool beats_cache;            // and than a cache.
  int most_repeats;            // A sector that more of the samples fall in is contended.
  std::uint32_t sector_slots;  // How many slots share a sector: a power of two.
  std::int64_t gap;            // Between samples.
};

LowContentionPlan plan_low_contention(const Properties& device, const Problem& problem);

}  // namespace strew::detail::gpu
