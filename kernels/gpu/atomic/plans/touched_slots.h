// When narrow floats get f32 accumulators only for the slots that are touched.
#pragma once

#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/tuning/properties.h"

namespace strew::detail::gpu {

// The entries of the hash table of touched slots, which is then at most half full.
inline std::int64_t touched_table_size(const Problem& problem) { return 2 * problem.updates; }

// The table costs a claim for each update, and saves clearing and rounding the untouched slots.
inline bool suits_touched_table(const Properties& device, const Problem& problem) {
  const LaunchTuning& tuning = device.tuning.launches;
  const std::int64_t elements_each = 16 * problem.updates <= device.l2_bytes
                                         ? tuning.elements_per_claim
                                         : tuning.elements_per_claim_beyond_l2;
  return problem.is<IndexMap>() && problem.slots > 4 * problem.updates &&
         problem.out_elements() > elements_each * problem.updates +
                                      tuning.touched_slot_waves * device.resident_threads();
}

}  // namespace strew::detail::gpu
