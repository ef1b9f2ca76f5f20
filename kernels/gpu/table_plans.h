// How large a block and its table in shared memory are. Clearing and flushing a table is work too,
// so a small problem gets small ones.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/elements.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/queue.h"

namespace strew::detail::gpu {

struct TableNeeds {
  std::size_t element_bytes;  // All the words of one.
  std::size_t spare_bytes;    // For each table. It has some just if its adds are loops.
};

struct TablePlan {
  BlockShape block;
  unsigned size;  // The replicas of a dense table, or the entries of a cache: a power of two.
  bool is_dense;
  bool looks_for_hot_cells;
};

// The most elements that a dense table can have.
std::int64_t dense_room(const vendor::Properties& device, TableNeeds needs);
std::size_t dense_bytes(TableNeeds needs, std::int64_t elements, unsigned replicas = 1);

// How many columns of the output each block should hold whole, or 0 if a cache is better.
unsigned panel_columns(const vendor::Properties& device, TableNeeds needs, Grid values, Slot slots);

TablePlan plan_dense(const vendor::Properties& device, TableNeeds needs, Grid values, Slot slots,
                     unsigned columns);
TablePlan plan_cache(const vendor::Properties& device, TableNeeds needs, Grid values);

inline std::int64_t accumulator_row_bytes(const Problem& problem) {
  return problem.width * static_cast<std::int64_t>(problem.cell_size());
}

// Only the f32 add has a vector atomic. The rows must also be aligned to it.
inline constexpr int kAtomicVector = 4;
bool suits_vector_atomics(const Problem& problem);

// Atomics on one slot queue, and this is how many turns each row of them takes.
std::int64_t turns_for_each_update(const Problem& problem);

// A queue of atomics this long takes about as long as a launch.
inline constexpr std::int64_t kShortQueue = 2'500;

// Whether the direct strategy needs each warp to merge its updates to keep every queue that short,
// and that is enough. Misaligned rows have no vector atomic, and can queue four times as long.
bool is_worth_merging(const Problem& problem);

struct AtomicsPlan {
  bool merges;                  // Within each warp, in the direct strategy.
  bool evicts = false;          // From the output, as long_sums.h describes.
  bool allows_shortcut = true;  // In the privatized strategy.
};

// Evictions cost two more launches, so this avoids them wherever it can bound the atomics that one
// cell receives. A thread of the direct strategy takes `thread_elements` of a row.
AtomicsPlan plan_atomics(const vendor::Properties& device, const Problem& problem,
                         Strategy strategy, TableNeeds needs, int thread_elements);

inline constexpr int kShortcutSamples = 32;

struct ShortcutPlan {
  bool beats_dense;  // If the index is calm.
  bool beats_cache;
  int most_repeats;            // Of one sector among the samples.
  std::uint32_t sector_slots;  // A power of two.
  std::int64_t gap;            // Between samples.
};

ShortcutPlan plan_shortcut(const vendor::Properties& device, const Problem& problem);

}  // namespace strew::detail::gpu
