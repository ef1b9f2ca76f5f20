// The constants for NVIDIA's Hopper cards. tuning.h says what each means.
//
// The costs and thresholds were set against the strategies' times in `./dev bench --sweep`, and
// on 1,200 sums and maxima of 180,000 to 16M rows of 3 to 128 columns, where sorting and atomics
// are closest. The launches come from profiles of single kernels.
#pragma once

#include "strew/kernels/gpu/tuning/tuning.h"

namespace strew::detail::gpu {

constexpr Tuning hopper_tuning() {
  Tuning tuning{};
  tuning.measured_on = "Hopper cards, and checked on an H100 80GB HBM3 with CUDA 13.0";

  tuning.costs.atomic_beyond_l2 = 1.7;
  tuning.costs.atomic_after_load = 1;
  tuning.costs.loaded_element = 0.2;
  tuning.costs.eviction_launches = 1;
  tuning.costs.panel_element = 0.22;
  tuning.costs.panel_row = 1.1;
  tuning.costs.panel_flush = 0.5;
  tuning.costs.widened_sector = 3.6;
  tuning.costs.touched_slot_claim = 2;
  tuning.costs.written_key = 0.5;
  tuning.costs.sort_launches = 4.2;
  tuning.costs.sorted_update = 2.7;
  tuning.costs.sorted_update_of_few_slots = 7;
  tuning.costs.sort_start = 1.3;
  tuning.costs.gathered_sector = 0.93;
  tuning.costs.unpacked_element = 0.06;

  tuning.thresholds.few_updates = 16384;
  tuning.thresholds.few_element_waves = 16;
  tuning.thresholds.launch_bound_waves = 6;
  tuning.thresholds.partition_waves = 16;
  tuning.thresholds.partition_sum_waves = 160;
  tuning.thresholds.columns_margin = 0.9;
  tuning.thresholds.estimate_elements = 262144;

  tuning.launches.short_queue = 2500;
  tuning.launches.l2_slice_bytes = 1024;
  tuning.launches.l2_step_bytes = 128;
  tuning.launches.sectors_per_queue_step = 128;
  tuning.launches.sampled_waves = 4;
  tuning.launches.partition_sampled_waves = 4;
  tuning.launches.plain_atomic_waves = 2;
  tuning.launches.values_to_look_for_hot_cells = 8192;
  tuning.launches.values_per_wide_sum = 32;
  tuning.launches.elements_per_claim = 8;
  tuning.launches.elements_per_claim_beyond_l2 = 32;
  tuning.launches.segment_waves = 64;
  tuning.launches.fused_segment_waves = 8;
  tuning.launches.carried_segment_waves = 4;
  tuning.launches.narrow_segment_waves = 16;
  tuning.launches.exact_segment_waves = 2;
  tuning.launches.elementwise_waves = 4;
  tuning.launches.radix_sorted_updates = 4096;
  tuning.launches.counting_sort_slot_waves = 16;
  tuning.launches.touched_slot_waves = 4;
  tuning.launches.buckets_in_l2 = 32;
  tuning.launches.scanned_updates = 16384;
  tuning.launches.scanned_waves = 16;
  tuning.launches.scanning_element_waves = 64;
  tuning.launches.scanning_blocks_each = 2;
  tuning.launches.values_per_cleared_result = 32;
  return tuning;
}

}  // namespace strew::detail::gpu
