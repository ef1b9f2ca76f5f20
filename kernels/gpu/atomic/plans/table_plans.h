// How large a block and its table in shared memory are. Clearing and flushing a table is work too,
// so a small problem gets small ones.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/tuning/limits.h"
#include "strew/kernels/gpu/tuning/properties.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail::gpu {

struct TableNeeds {
  std::size_t element_bytes;  // With all the words of its accumulator.
  std::size_t spare_bytes;    // For the hot cells that shared_cells.h splits, or zero if none is.
};

struct TablePlan {
  BlockShape block;
  unsigned size;  // The replicas of a dense table, or the entries of a cache: a power of two.
  bool is_dense;
  bool looks_for_hot_cells;
  std::int64_t waves = 1;  // Of blocks.
};

// The most elements that a dense table can have.
std::int64_t dense_room(const Properties& device, TableNeeds needs);
std::size_t dense_bytes(TableNeeds needs, std::int64_t elements, unsigned replicas = 1);

// A panel is some columns of the output, for every slot. This is how many columns each block should
// hold in a dense table, or 0 if a cache of hot cells is better.
unsigned panel_columns(const Properties& device, TableNeeds needs, Grid values, Slot slots);

TablePlan plan_dense(const Properties& device, TableNeeds needs, Grid values, Slot slots,
                     unsigned columns);
TablePlan plan_cache(const Properties& device, TableNeeds needs, Grid values,
                     std::int64_t waves = 1);

}  // namespace strew::detail::gpu
