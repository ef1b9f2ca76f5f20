// The rows and weights of a Gathering, for one batch. Plain values count as one that changes
// nothing.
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
      : gathering_(problem.gathering()),
        add_weighted_(loops.add_weighted),
        width_(problem.width),
        row_bytes_(problem.row_bytes()),
        values_{{cpu::values_of(problem).at(batch, 0), 0, problem.values.row_stride},
                size_of(problem.dtype)},
        sources_{{gathering_.rows.data, 0, 1}, gathering_.rows.is_64_bit ? 8U : 4U},
        weights_{{gathering_.weights, 0, gathering_.heads}, accumulator_size(problem.dtype)} {
    if (gathering_.weights != nullptr) return;
    const DType dtype = accumulator_dtype(problem.dtype);
    const Elements one{&one_, dtype};
    is_integer(dtype) ? one.store({}, std::int64_t{1}) : one.store({}, 1.0);
    weights_.rows = {&one_, 0, 0};
  }
  MessageRows(const MessageRows&) = delete;
  MessageRows& operator=(const MessageRows&) = delete;

  [[nodiscard]] const Gathering& gathering() const { return gathering_; }

  // It is null if the message has no source.
  [[nodiscard]] const void* values_of(std::uint32_t position) const {
    const Slot row = gathering_.row_of(position);
    return row < gathering_.source_rows ? values_.at(0, row) : nullptr;
  }

  // Without weights, there is one head and its weight is 1.
  [[nodiscard]] const void* weights_of(std::uint32_t position) const {
    return weights_.at(0, position);
  }

  // For SegmentLoops::add_messages.
  [[nodiscard]] MessagesArgs args(const Slot* rows, const std::uint32_t* positions,
                                  std::int64_t count, std::int64_t ahead) const {
    return {values_.rows.data, values_.rows.row_stride, rows, positions, count, ahead, width_,
            gathering_};
  }

  // For a message that is taken out of order, well before its row and weights are asked for.
  void prefetch_lookups(std::uint32_t position) const {
    prefetch<Into::l2>(sources_.at(0, position));
    prefetch<Into::l2>(weights_of(position));
  }

  void prefetch_values(std::uint32_t position) const {
    if (const void* const values = values_of(position)) prefetch_row(values, row_bytes_);
  }

  void add_to(void* accs, std::uint32_t position) const {
    if (const void* const values = values_of(position))
      add_weighted_(accs, values, weights_of(position), gathering_, width_);
  }

 private:
  Gathering gathering_;
  decltype(SegmentLoops::add_weighted) add_weighted_;
  std::int64_t width_;
  std::int64_t row_bytes_;
  Table<const void> values_;
  Table<const void> sources_;
  Table<const void> weights_;
  Opaque<8> one_{};
};

}  // namespace strew::detail::cpu
