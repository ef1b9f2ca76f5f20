// The constants that depend on the card. Each GPU family has a table of them in a file of its own,
// such as hopper.h, and tuning.cc lists the tables. docs/architecture.md says how to add one.
//
// A wave is one item for each thread that the device holds at once. Counting in waves, and taking
// cache sizes from the device, lets one table serve a family's large and small cards. The ratios
// that stay in the code compare one amount of memory traffic with another, and hold on any card.
#pragma once

#include <cstdint>
#include <string_view>

namespace strew::detail::gpu {

// The terms of dispatch/cost_model.cc. The unit is the time of one atomic add on a sector in L2.
struct Costs {
  // The factor on an atomic whose accumulators do not fit in L2.
  double atomic_beyond_l2;
  // The factor on a minimum, maximum or product, which loads the old value first.
  double atomic_after_load;
  // Loading an element for an atomic.
  double loaded_element;
  // The two launches around a long f32 sum, for each resident thread.
  double eviction_launches;
  // Adding an element to a panel of the output in shared memory.
  double panel_element;
  // Reading an update's index once more, for each panel.
  double panel_row;
  // Flushing an element of the output from the panels.
  double panel_flush;
  // Clearing and rounding a sector of the f32 accumulators of a narrow float.
  double widened_sector;
  // Finding an update's slot in the hash table of touched slots.
  double touched_slot_claim;
  // Writing a narrow float's packed (value, position) key to scratch memory.
  double written_key;
  // The launches of a sort and of the walk after it, for each resident thread.
  double sort_launches;
  // Sorting an update.
  double sorted_update;
  // The same with fewer slots than a warp has lanes, which then share counters.
  double sorted_update_of_few_slots;
  // The extra for each update in a sort's first four waves.
  double sort_start;
  // Reading a sector of values in sorted order.
  double gathered_sector;
  // The extra for each element of a row that cannot be read as vectors.
  double unpacked_element;
};

// Where dispatch/select.cc changes its choice.
struct Thresholds {
  // If this many all hit one slot, their atomics take as long as launching a sort.
  double few_updates;
  // Up to this many waves of elements, one more pass costs more than it can save.
  double few_element_waves;
  // Up to this many waves of elements, atomics beat segments even on a sorted index.
  double launch_bound_waves;
  // The fewest waves of updates that repay a partition.
  double partition_waves;
  // The same for a sum whose output fits in L2, which gains less.
  double partition_sum_waves;
  // Column-major values stay in place while atomics cost under this share of a sort.
  double columns_margin;
  // An exact sum with fewer elements goes straight to digits, to save launches.
  double estimate_elements;
};

// How each strategy sizes its launches and tables.
struct LaunchTuning {
  // This many atomics on one address take about as long as a launch.
  std::int64_t short_queue;
  // About this much of a long row lies in one slice of L2.
  std::int64_t l2_slice_bytes;
  // A slice of L2 applies atomics to this many bytes at each step.
  std::int64_t l2_step_bytes;
  // A table in shared memory takes this many sectors in the time of one such step.
  std::int64_t sectors_per_queue_step;
  // Up to this many waves of updates, a few samples can show that no slot is hot.
  std::int64_t sampled_waves;
  // From this many waves of updates, a partition first samples them for hot slots.
  std::int64_t partition_sampled_waves;
  // Up to this many waves of sectors, plain atomics beat a dense table.
  std::int64_t plain_atomic_waves;
  // A block with fewer values than this does not look for hot cells, which would cost it less.
  std::int64_t values_to_look_for_hot_cells;
  // A long f32 sum with this many values for each element of its output sums into a copy in f64.
  std::int64_t values_per_wide_sum;
  // Claiming a touched slot takes as long as clearing and rounding this many elements.
  std::int64_t elements_per_claim;
  // The same, where the table of touched slots does not fit in L2.
  std::int64_t elements_per_claim_beyond_l2;
  // Waves of the segmented walk. Short tiles leave less of the device idle at the end.
  std::int64_t segment_waves;
  // The same for a fused source, whose tiles take longer to start.
  std::int64_t fused_segment_waves;
  // The same where each span of tiles costs two rows of carries.
  std::int64_t carried_segment_waves;
  // The fewest for narrow rows, whose carries are cheap.
  std::int64_t narrow_segment_waves;
  // The same for an exact sum, whose carries are estimates.
  std::int64_t exact_segment_waves;
  // Waves of an elementwise kernel. With fewer, more of the device idles during the last. With
  // more, each thread has too few rows to repay the divisions that find its column.
  std::int64_t elementwise_waves;
  // Up to this many updates, the vendor's radix sort takes one launch, and beats the counting sort.
  std::int64_t radix_sorted_updates;
  // The counting sort loses once it has this many waves of slots more than its updates justify.
  std::int64_t counting_sort_slot_waves;
  // Clearing this many waves of elements takes as long as the launches of touched slots.
  std::int64_t touched_slot_waves;
  // A partition that reduces in L2 makes its buckets small enough that this many fit there.
  std::int64_t buckets_in_l2;
  // Up to this many updates, blocks that each scan the whole index beat a sort. It is below 2^16.
  std::int64_t scanned_updates;
  // They may read this many waves of its entries between them.
  std::int64_t scanned_waves;
  // Beyond this many waves of values and results, the segmented walk repays its launches.
  std::int64_t scanning_element_waves;
  // How many scanning blocks a multiprocessor should have.
  std::int64_t scanning_blocks_each;
  // With more values than this for each result, clearing a sum's output costs less than carries.
  std::int64_t values_per_cleared_result;
};

struct Tuning {
  const char* measured_on;
  Costs costs;  // `./dev refit` fits these two to the benchmark's sweep.
  Thresholds thresholds;
  LaunchTuning launches;  // These are set by hand, from profiles of single kernels.
};

// For an architecture as the compiler names it, such as sm_90 or gfx90a.
Tuning tuning_for(std::string_view architecture);

}  // namespace strew::detail::gpu
