// The one form that every op takes: out[b, slot(e), f] ⊕= value(b, e, f).
#pragma once

#include <cstdint>
#include <variant>

#include "strew/atomics/annotations.h"
#include "strew/kernels/common/dtype.h"
#include "strew/kernels/common/exactness.h"
#include "strew/kernels/common/fusion.h"
#include "strew/kernels/common/reductions.h"
#include "strew/kernels/common/slot_maps.h"
#include "strew/kernels/common/summaries.h"

namespace strew::detail {

// Batches of rows whose elements are adjacent. Strides count elements.
template <class T>
struct Rows {
  T* data;
  std::int64_t batch_stride;
  std::int64_t row_stride;

  [[nodiscard]] STREW_INLINE T* row(std::int64_t batch, std::int64_t index) const {
    return data + batch * batch_stride + index * row_stride;
  }

  template <class U>
  [[nodiscard]] Rows<U> as() const {
    return {static_cast<U*>(data), batch_stride, row_stride};
  }
};

inline constexpr std::int64_t kMaxGrouped = kMaxSlots - 8;

struct Problem {
  const char* op;  // A string literal, for errors.
  std::int64_t batches;
  std::int64_t updates;
  std::int64_t width;
  Slot slots;
  DType dtype;  // Of the values, and unless `wide_out` of the output.
  Fold fold;
  bool sorted;  // That slots never descend: the caller's hint, which may be false.
  bool counts;  // Each value is 1, summed in i64, and `values` is null.
  Rows<const void> values;
  Rows<void> out;  // Its strides are positive.
  SlotMap map;
  bool wide_out = false;    // The output is of the accumulator's type.
  bool is_grouped = false;  // `groups` has the result of Backend::group for the map.
  const void* groups = nullptr;
  const unsigned* unusable = nullptr;  // A verdict on `groups`: if present and set, they are void.
  bool by_element = false;  // The index is packed in the shape of the values: slot(b, e, f).
  std::int64_t value_column_stride = 1;
  std::variant<std::monostate, Gathering, Centring> fusion = {};  // It needs grouping.
  Summary summary = {};                                           // So may this.
  Exactness exactness = {};
  Doubt only_if = {};  // For IntoDigits, but not partitioned.

  template <class Way>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Way>(exactness);
  }
  [[nodiscard]] bool sums_into_table() const {
    return is<IntoDoubles>() || is<IntoEstimates>() || is<IntoDigits>();
  }

  // Whether it needs the care that long_sums.h describes.
  [[nodiscard]] bool sums_in_f32() const {
    return fold == Fold::sum && !is_integer(dtype) && cell_size() == sizeof(float) &&
           !is<RoundedRuns>();
  }

  // The size of one element's accumulator, in which the strides of a table count.
  [[nodiscard]] std::size_t cell_size() const {
    if (const auto* const digits = std::get_if<IntoDigits>(&exactness))
      return digits->words() * sizeof(std::int64_t);
    if (is<IntoDoubles>()) return sizeof(double);
    return is<IntoEstimates>() ? sizeof(Estimate) : accumulator_size(dtype);
  }

  [[nodiscard]] bool is_fused() const { return fusion.index() != 0; }
  [[nodiscard]] bool has_summary() const { return summary.index() != 0; }

  // If it has none, one that changes nothing.
  [[nodiscard]] Gathering gathering() const {
    const auto* const given = std::get_if<Gathering>(&fusion);
    return given != nullptr ? *given : Gathering{static_cast<Slot>(updates), width};
  }

  [[nodiscard]] bool in_place() const {
    return wide_out || accumulator_size(dtype) == size_of(dtype);
  }
  [[nodiscard]] std::size_t out_element_size() const {
    return in_place() ? cell_size() : size_of(dtype);
  }
  [[nodiscard]] std::int64_t row_bytes() const {
    return width * static_cast<std::int64_t>(size_of(dtype));
  }
  [[nodiscard]] Grid value_grid() const { return {batches, updates, width}; }
  [[nodiscard]] std::int64_t value_elements() const { return batches * updates * width; }
  [[nodiscard]] std::int64_t entries() const { return by_element ? value_elements() : updates; }
  [[nodiscard]] std::int64_t out_elements() const { return batches * slots * width; }
  [[nodiscard]] std::int64_t accumulator_bytes() const {
    return out_elements() * static_cast<std::int64_t>(cell_size());
  }

  // How many elements the accumulators span, with any gaps between the output's rows.
  [[nodiscard]] std::int64_t accumulator_span() const {
    if (!in_place()) return out_elements();
    return (batches - 1) * out.batch_stride + (slots - 1) * out.row_stride + width;
  }

  // Grouping orders 32-bit positions of rows of values.
  [[nodiscard]] bool can_group() const {
    return !counts && !by_element && value_column_stride == 1 && updates <= kMaxGrouped;
  }

  // Partitioning moves whole rows to 32-bit positions, and leaves a 32-bit index.
  [[nodiscard]] bool can_partition() const {
    return batches == 1 && slots <= INT32_MAX && updates <= kMaxGrouped && !is_fused() &&
           !by_element && !std::holds_alternative<ByteMap>(map);
  }
};

constexpr bool goes_by_runs(Strategy strategy) {
  return strategy == Strategy::segmented || strategy == Strategy::grouped;
}

template <class T>
STREW_INLINE constexpr T ceil_div(T dividend, T divisor) {
  return (dividend + divisor - 1) / divisor;
}

template <class T>
STREW_INLINE constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

// For a positive number.
inline int floor_log2(std::int64_t number) { return 63 - __builtin_clzll(number); }

// The room that Backend::group needs: a slot and a position for each update, and padding.
constexpr std::int64_t group_bytes(std::int64_t updates) {
  return 8 * round_up<std::int64_t>(updates, 4);
}

// How many low bits tell apart the slots, and the slot of dropped updates.
inline int slot_bits(Slot slots) { return 32 - __builtin_clz(slots | 1); }

}  // namespace strew::detail
