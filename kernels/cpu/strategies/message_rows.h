// The rows and weights of a Gathering, for one batch.
#pragma once

#include <cstdint>
#include <variant>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/simd/row_loops.h"

namespace strew::detail::cpu {

class MessageRows {
 public:
  MessageRows(const Problem& problem, const SegmentLoops& loops, std::int64_t batch)
      : gathering_(problem.get<Gathering>()),
        add_weighted_(loops.add_weighted),
        width_(problem.width),
        row_bytes_(problem.row_bytes()),
        values_{{values_of(problem).at(batch, 0), 0, problem.values.row_stride},
                size_of(problem.dtype)},
        sources_{{gathering_.rows.data, 0, 1}, gathering_.rows.is_64_bit ? 8U : 4U},
        weights_{{gathering_.weights, 0, gathering_.heads}, accumulator_size(problem.dtype)} {}

  // Prefetches the source index and weight, for updates that are taken out of order. It must come
  // well before `prefetch_values`, which reads that index.
  void prefetch_lookups(std::uint32_t position) const {
    prefetch(sources_.at(0, position));
    prefetch(weights_.at(0, position));
  }

  void prefetch_values(std::uint32_t position) const {
    if (const Slot row = gathering_.row_of(position); row < gathering_.source_rows)
      prefetch_row(values_.at(0, row), row_bytes_);
  }

  void add_to(void* accs, std::uint32_t position) const {
    if (const Slot row = gathering_.row_of(position); row < gathering_.source_rows)
      add_weighted_(accs, values_.at(0, row), weights_.at(0, position), gathering_, width_);
  }

 private:
  Gathering gathering_;
  decltype(SegmentLoops::add_weighted) add_weighted_;
  std::int64_t width_;
  std::int64_t row_bytes_;
  Table<const void> values_;
  Table<const void> sources_;
  Table<const void> weights_;
};

}  // namespace strew::detail::cpu
