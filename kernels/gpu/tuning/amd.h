// The constants for AMD's cards. tuning.h says what each means.
//
// They are reasoned, and not measured. Each table starts from Hopper's, and changes only what AMD's
// documents give a reason to change. Where in doubt, it prefers shared memory or a sort, whose time
// depends little on the index, to global atomics.
#pragma once

#include "strew/kernels/gpu/tuning/hopper.h"
#include "strew/kernels/gpu/tuning/tuning.h"

namespace strew::detail::gpu {

// The unit of the costs is an atomic add, so a dearer atomic makes all other work cheaper.
constexpr Costs with_dearer_atomics(Costs costs, double factor) {
  for (double* const cost :
       {&costs.loaded_element, &costs.eviction_launches, &costs.panel_element, &costs.panel_row,
        &costs.widened_sector, &costs.written_key, &costs.sort_launches, &costs.sorted_update,
        &costs.sorted_update_of_few_slots, &costs.sort_start, &costs.gathered_sector,
        &costs.unpacked_element}) {
    *cost /= factor;
  }
  return costs;
}

// For the MI300 and MI350, on which every add of the ops is an instruction.
constexpr Tuning amd_native_tuning() {
  Tuning tuning = hopper_tuning();
  tuning.measured_on = "no card: it is reasoned from AMD's documents";

  // An atomic carries one float and not four, and goes past L2 to the Infinity Fabric. For the same
  // reason, it matters little whether the accumulators fit in L2.
  tuning.costs = with_dearer_atomics(tuning.costs, 2);
  tuning.costs.atomic_beyond_l2 = 1.2;
  tuning.thresholds.few_updates /= 2;
  tuning.launches.short_queue /= 2;
  tuning.launches.sectors_per_queue_step *= 2;

  // Shared memory adds floats with an instruction, where Hopper's needs a loop.
  tuning.thresholds.partition_sum_waves = 2 * tuning.thresholds.partition_waves;

  // This is the most that rocPRIM sorts in one launch.
  tuning.launches.radix_sorted_updates = 1024;
  return tuning;
}

// For the other cards, on which a global add of f64, and before RDNA 4 of f32, is a
// compare-exchange loop. Each round of that loop is a trip to L2 and back, and only one of the
// threads that share an address wins it. So a queue of n updates takes n trips, and up to n^2 / 2
// atomics.
constexpr Tuning amd_looping_tuning() {
  Tuning tuning = amd_native_tuning();

  // With no contention, an add is a load and then an atomic that it waits for. So is a maximum.
  tuning.costs = with_dearer_atomics(hopper_tuning().costs, 4);
  tuning.costs.atomic_after_load = 1;

  // A few dozen trips take as long as a launch, so no more updates than that may meet unmerged.
  tuning.thresholds.few_updates = 256;
  tuning.launches.short_queue = 32;
  tuning.launches.sectors_per_queue_step = 8192;

  // The more updates there are, the hotter the slot that a sample can miss.
  tuning.launches.sampled_waves = 1;
  tuning.launches.plain_atomic_waves = 1;
  tuning.thresholds.partition_sum_waves = tuning.thresholds.partition_waves;
  return tuning;
}

}  // namespace strew::detail::gpu
