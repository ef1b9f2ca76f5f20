// The one form that every reduction takes: out[b, slot(e), f] ⊕= value(b, e, f).
//
// Four independent choices specialise it: where each update goes (slot_maps.h), what is known of
// their order (orders.h), where the values come from (sources.h), and what is computed (modes.h).
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <variant>

#include "strew/kernels/common/device_flag.h"
#include "strew/kernels/common/epilogue.h"
#include "strew/kernels/common/integers.h"
#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/common/modes.h"
#include "strew/kernels/common/orders.h"
#include "strew/kernels/common/reductions.h"
#include "strew/kernels/common/rows.h"
#include "strew/kernels/common/slot_maps.h"
#include "strew/kernels/common/sources.h"
#include "strew/kernels/types/dtype.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail {

template <class Choice, class Variant>
inline constexpr bool is_alternative = false;
template <class Choice, class... Choices>
inline constexpr bool is_alternative<Choice, std::variant<Choices...>> =
    (std::is_same_v<Choice, Choices> || ...);

struct Problem {
  const char* op = "";  // A string literal, for errors.
  Fold fold = Fold::sum;
  DType dtype = DType::f32;  // Of the values, and unless `wide_out` of the output.
  bool wide_out = false;     // The output is of the accumulator's type.

  std::int64_t batches = 1;
  std::int64_t updates = 0;
  std::int64_t width = 1;
  Slot slots = 0;

  Rows<const void> values = {};
  Rows<void> out = {};  // Its strides are positive.

  SlotMap map;
  Order order;
  Source source;
  Mode mode;

  // For a sum, minimum or maximum of floats, in the mode PlainFold or RoundedSegments.
  std::optional<Epilogue> epilogue;
  // For a sum with weights and an epilogue.
  std::optional<Dots> dots;
  // For a gathered sum with an epilogue.
  std::optional<Gate> gate;

  // If this flag is clear, the problem is skipped. Only IntoDigits has one. It cannot then be
  // partitioned, because a partition's own flag would take the place of this one.
  DeviceFlag only_if;

  // The one of those four that has `Choice` as an alternative.
  template <class Choice>
  [[nodiscard]] const auto& choice_of() const {
    if constexpr (is_alternative<Choice, SlotMap>) {
      return map;
    } else if constexpr (is_alternative<Choice, Order>) {
      return order;
    } else if constexpr (is_alternative<Choice, Source>) {
      return source;
    } else {
      return mode;
    }
  }

  // Each of these three takes an alternative of any of the four choices.
  template <class Choice>
  [[nodiscard]] const Choice* get_if() const {
    return std::get_if<Choice>(&choice_of<Choice>());
  }
  template <class Choice>
  [[nodiscard]] const Choice& get() const {
    return std::get<Choice>(choice_of<Choice>());
  }
  template <class Choice>
  [[nodiscard]] bool is() const {
    return std::holds_alternative<Choice>(choice_of<Choice>());
  }

  [[nodiscard]] bool has_index() const {
    return is<IndexMap>() || is<IndexByElement>() || is<IndexByBatch>() || is<IndexByCoordinates>();
  }
  [[nodiscard]] const IndexMap& index() const {
    if (is<IndexByBatch>()) return get<IndexByBatch>();
    if (is<IndexByCoordinates>()) return get<IndexByCoordinates>();
    return is<IndexByElement>() ? get<IndexByElement>() : get<IndexMap>();
  }
  [[nodiscard]] bool has_byte_index() const {
    return is<IndexByElement>() && get<IndexByElement>().is_bytes;
  }
  // How many consecutive batches share the slots of their updates.
  [[nodiscard]] std::int64_t batches_each() const {
    return is<IndexByBatch>() ? get<IndexByBatch>().batches_each : batches;
  }

  [[nodiscard]] bool is_fused() const { return is<Gathering>() || is<Centring>(); }
  [[nodiscard]] bool has_second_result() const { return is<ArgReduce>() || is<SoftmaxSums>(); }
  [[nodiscard]] bool sums_into_table() const {
    return is<IntoDoubles>() || is<IntoEstimates>() || is<IntoDigits>();
  }

  [[nodiscard]] bool sums_in_f32() const {
    return fold == Fold::sum && !is_integer(dtype) && cell_size() == sizeof(float) &&
           !is<RoundedSegments>();
  }

  // Whether it needs the care that long_sums.h describes.
  [[nodiscard]] bool is_long_f32_sum() const { return sums_in_f32() && updates > kMostAdditions; }

  // For a source that does not gather, this is a Gathering that changes nothing.
  [[nodiscard]] Gathering gathering() const {
    return is<Gathering>() ? get<Gathering>() : Gathering{static_cast<Slot>(updates), width};
  }

  // Whether few rows of the values can be read twice, so that they come from memory.
  [[nodiscard]] bool has_cold_rows() const {
    return updates <= 2 * std::int64_t{gathering().source_rows};
  }

  [[nodiscard]] std::int64_t value_column_stride() const {
    return is<Columns>() ? get<Columns>().stride : 1;
  }

  // The two tensors with their dtypes. The output of a sum into a table has none.
  [[nodiscard]] Elements typed_values() const {
    return {const_cast<void*>(values.data), dtype, values.batch_stride, values.row_stride,
            value_column_stride()};
  }
  [[nodiscard]] Elements typed_out() const {
    const DType plain = wide_out ? accumulator_dtype(dtype) : dtype;
    return {out.data, epilogue ? epilogue->dtype : plain, out.batch_stride, out.row_stride};
  }

  // The size of one element's accumulator, in which the strides of a table count.
  [[nodiscard]] std::size_t cell_size() const {
    if (is<IntoDigits>()) return get<IntoDigits>().words() * sizeof(std::int64_t);
    if (is<IntoDoubles>()) return sizeof(double);
    return is<IntoEstimates>() ? sizeof(Estimate) : accumulator_size(dtype);
  }

  // Whether the output's own elements are the accumulators.
  [[nodiscard]] bool in_place() const {
    return wide_out || accumulator_size(dtype) == size_of(dtype);
  }
  [[nodiscard]] std::size_t out_element_size() const {
    if (epilogue) return size_of(epilogue->dtype);
    return in_place() ? cell_size() : size_of(dtype);
  }
  [[nodiscard]] std::int64_t row_bytes() const {
    return width * static_cast<std::int64_t>(size_of(dtype));
  }
  [[nodiscard]] std::int64_t accumulator_row_bytes() const {
    return width * static_cast<std::int64_t>(cell_size());
  }
  [[nodiscard]] Grid value_grid() const { return {batches, updates, width}; }
  [[nodiscard]] std::int64_t value_elements() const { return batches * updates * width; }
  [[nodiscard]] std::int64_t out_elements() const { return batches * slots * width; }
  [[nodiscard]] std::int64_t accumulator_bytes() const {
    return out_elements() * static_cast<std::int64_t>(cell_size());
  }

  // Whether there is nothing to write. Back ends are never asked about such a problem.
  [[nodiscard]] bool is_empty() const {
    return updates == 0 || out_elements() == 0 || (is<Gathering>() && gathering().source_rows == 0);
  }

  // The length of the index, in which a row of coordinates counts once.
  [[nodiscard]] std::int64_t entries() const {
    if (is<IndexByBatch>()) return batches / batches_each() * updates;
    return is<IndexByElement>() ? value_elements() : updates;
  }

  // How many elements the accumulators span, with any gaps between the output's rows.
  [[nodiscard]] std::int64_t accumulator_span() const {
    if (!in_place()) return out_elements();
    return (batches - 1) * out.batch_stride + (slots - 1) * out.row_stride + width;
  }

  // Grouping orders 32-bit positions of rows of values.
  [[nodiscard]] bool can_group() const {
    return is<IndexMap>() && !is<Ones>() && !is<Columns>() && updates <= kMaxGrouped;
  }

  // Partitioning moves whole rows to 32-bit positions, and leaves a 32-bit index.
  [[nodiscard]] bool can_partition() const {
    return batches == 1 && slots <= INT32_MAX && updates <= kMaxGrouped && !is<Gathering>() &&
           !is<IndexByElement>() && !is<IndexByBatch>() && !is<ByteMap>();
  }

  // For code that is given only problems that have them.
  // NOLINTBEGIN(bugprone-unchecked-optional-access)
  [[nodiscard]] const Epilogue& its_epilogue() const { return *epilogue; }
  [[nodiscard]] const Dots& its_dots() const { return *dots; }
  [[nodiscard]] const Gate& its_gate() const { return *gate; }
  // NOLINTEND(bugprone-unchecked-optional-access)

  // Whether the fold alone would give another result than its epilogue does.
  [[nodiscard]] bool needs_its_epilogue() const {
    return !its_epilogue().changes_nothing() ||
           its_epilogue().dtype != without_epilogue().typed_out().dtype;
  }

  [[nodiscard]] Problem without_epilogue() const {
    Problem plain = *this;
    plain.epilogue.reset();
    return plain;
  }
};

}  // namespace strew::detail
