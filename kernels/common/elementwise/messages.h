// Elementwise kernels for gather_scatter and its derivatives. The gradient of its weights is an
// SDDMM (sampled dense-dense matrix product), which SumProducts computes.
#pragma once

#include <cstdint>

#include "strew/atomics/operations.h"
#include "strew/kernels/common/elementwise/index.h"
#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/common/slot_maps.h"
#include "strew/kernels/common/sources.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail {

// Runs over the updates and a row of scales, and multiplies each by the update's weight.
struct ScaleWeights {
  Elements to;
  Elements weights;  // Optional.
  Elements scales;   // A row for each source.
  bool has_rows;     // If not, update e has source e.
  IndexMap rows;
  Slot sources;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const std::int64_t source = has_rows ? rows.slot(rows.at(at.row), sources) : at.row;
    const double scale = source < sources ? scales.load<double>(at.in_row(source)) : 0;
    to.store(at, weights.data != nullptr ? weights.load<double>(at) * scale : scale);
  }
};

// Runs over the updates, and resolves their slots. One that has no source is dropped.
struct DropSourceless {
  ResolvedIndex resolved;
  AxisIndex index;
  AxisIndex rows;  // Without entries, update e has source e.
  Slot sources;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    resolve(at.row, is_slot(source_of(at.row, faults), sources), faults);
  }

  [[nodiscard]] STREW_INLINE std::int64_t source_of(std::int64_t update,
                                                    const FaultRecord& faults) const {
    return rows.entries.data != nullptr ? rows.slot({0, update, 0}, update, sources, faults)
                                        : update;
  }

  STREW_INLINE void resolve(std::int64_t update, bool has_source, const FaultRecord& faults) const {
    const std::int64_t slot =
        index.slot({0, update, 0}, update, static_cast<Slot>(resolved.slots), faults);
    resolved.set(update, has_source ? slot : -1);
  }
};

// Does the same over the messages, and writes them down too.
struct WriteMessages {
  DropSourceless ends;
  Elements to;
  Elements values;
  Elements weights;  // Optional.
  std::int64_t head_width;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    const std::int64_t source = ends.source_of(at.row, faults);
    const bool has_source = is_slot(source, ends.sources);
    double message = has_source ? values.load<double>(at.in_row(source)) : 0;
    if (at.batch == 0 && at.column == 0) ends.resolve(at.row, has_source, faults);
    if (weights.data != nullptr)
      message *=
          weights.load<double>({0, at.row, at.column < head_width ? 0 : at.column / head_width});
    to.store(at, message);
  }
};

// Three tensors, with a row for each slot, for each source and for each update. The last has a
// column for each head. Any may be null.
struct MessageTensors {
  Elements by_slot;
  Elements by_source;
  Elements by_update;
};

// For each message, the product of its slot's row, its source's row and its own weight.
struct MessageProducts {
  IndexMap slot_map;  // Both are resolved.
  IndexMap source_map;
  Slot slots;
  Slot sources;
  std::int64_t head_width;
  MessageTensors factors;
  // The result, source and weights of a min or max, or the two terms that a leaky ReLU was given
  // the sum of, or all null.
  MessageTensors gates;
  bool rectifies = false;
  double slope = 0;
  bool takes_value = false;  // Of the ReLU, in place of its derivative.

  [[nodiscard]] DType slot_dtype() const {
    return (gates.by_slot.data != nullptr ? gates : factors).by_slot.dtype;
  }

  template <class Acc>
  [[nodiscard]] STREW_INLINE Acc rectified(Acc input) const {
    return (input > 0 ? 1 : static_cast<Acc>(slope)) * (takes_value ? input : 1);
  }

  // The products for N adjacent columns of one head. They are zero where the message is dropped, or
  // is not the min or max, and are scaled by any ReLU.
  template <class Acc, int N>
  [[nodiscard]] STREW_INLINE Pack<Acc, N> of(Place at, std::int64_t head) const {
    using Numbers = Pack<Acc, N>;
    const Slot slot = slot_map.slot(slot_map.at(at.row), slots);
    const Slot source = source_map.slot(source_map.at(at.row), sources);
    if (slot == slots || source == sources) return {};
    const auto row = [&](const Elements& rows, Slot number) {
      return rows.data != nullptr ? rows.load_pack<Acc, N>(at.in_row(number)) : Numbers::filled(1);
    };
    const auto weigh = [&](const Numbers& values, const Elements& weights) {
      if (weights.data == nullptr) return values;
      return times(values, Numbers::filled(weights.load<Acc>({0, at.row, head})));
    };
    Numbers product =
        times(row(factors.by_slot, slot), weigh(row(factors.by_source, source), factors.by_update));
    if (gates.by_slot.data == nullptr) return product;

    const Numbers best = row(gates.by_slot, slot);
    if (rectifies) {
      const Numbers other = row(gates.by_source, source);
      for (int i = 0; i < N; ++i) product.at[i] *= rectified(best.at[i] + other.at[i]);
      return product;
    }
    const Numbers offered = rounded(weigh(row(gates.by_source, source), gates.by_update));
    for (int i = 0; i < N; ++i) {
      if (!ties(offered.at[i], best.at[i])) product.at[i] = 0;
    }
    return product;
  }

 private:
  template <class Acc, int N>
  STREW_INLINE static Pack<Acc, N> times(Pack<Acc, N> a, const Pack<Acc, N>& b) {
    for (int i = 0; i < N; ++i) a.at[i] *= b.at[i];
    return a;
  }

  // Rounds to the result's dtype, so that a message can be compared with the result.
  template <class Acc, int N>
  [[nodiscard]] STREW_INLINE Pack<Acc, N> rounded(Pack<Acc, N> numbers) const {
    visit_dtype(gates.by_slot.dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      if constexpr (is_narrow_float<T>) numbers = numbers.template as<T>().template as<Acc>();
    });
    return numbers;
  }
};

// Runs over a range of the messages' columns, N to a place, and writes their products.
template <class Acc, int N>
struct WriteProducts {
  MessageProducts products;
  Elements to;  // Of Acc.
  std::int64_t first_column;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    at.column *= N;
    const std::int64_t column = first_column + at.column;
    to.pack<Acc, N>(at) =
        products.of<Acc, N>({at.batch, at.row, column}, column / products.head_width);
  }
};

// Runs over the updates and heads, and sums the head's products.
template <class Acc, int N>
struct SumProducts {
  MessageProducts products;
  Elements to;
  std::int64_t batches;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    to.store(at, part_of_sum(at, 0, 1));
  }

  // The part that one of several lanes sums. They interleave the head's columns, so that
  // neighbouring lanes read neighbouring memory.
  [[nodiscard]] STREW_INLINE Acc part_of_sum(Place at, std::int64_t lane,
                                             std::int64_t lanes) const {
    const std::int64_t begin = at.column * products.head_width;
    Pack<Acc, N> sums = {};
    double carry = 0;  // The sums are moved here periodically, to limit their rounding error.
    unsigned steps = 0;
    for (std::int64_t batch = 0; batch < batches; ++batch) {
      for (std::int64_t column = lane * N; column < products.head_width; column += lanes * N) {
        const auto terms = products.of<Acc, N>({batch, at.row, begin + column}, at.column);
        for (int i = 0; i < N; ++i) sums.at[i] += terms.at[i];
        if (++steps % kEvictionPeriod != 0) continue;
        for (int i = 0; i < N; ++i) carry += sums.at[i];
        sums = {};
      }
    }
    for (int i = 1; i < N; ++i) sums.at[0] += sums.at[i];
    return steps < kEvictionPeriod ? sums.at[0] : static_cast<Acc>(carry + sums.at[0]);
  }
};

}  // namespace strew::detail
