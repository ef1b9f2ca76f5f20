// Jobs for the derivatives of gather_scatter. jobs.h says what a job is.
#pragma once

#include <cstdint>

#include "strew/atomics/operations.h"
#include "strew/kernels/common/elements.h"
#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/long_sums.h"
#include "strew/kernels/common/slot_maps.h"

namespace strew::detail {

// A tensor with rows for slots, one for sources, and one with a column for each head of each
// update. Any may be null.
struct MessageTensors {
  Elements by_slot;
  Elements by_source;
  Elements by_update;
};

// The product of what is at the two ends of each message and on the message itself.
struct MessageProducts {
  IndexMap slot_map;  // Both are resolved.
  IndexMap source_map;
  Slot slots;
  Slot sources;
  std::int64_t head_width;
  MessageTensors factors;
  MessageTensors extremes;  // The result, source and weights of a min or max, or all null.

  // For N adjacent columns of one head. Zero where the message is dropped or does not win.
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
    if (extremes.by_slot.data == nullptr) return product;

    const Numbers best = row(extremes.by_slot, slot);
    const Numbers offered = rounded(weigh(row(extremes.by_source, source), extremes.by_update));
    for (int i = 0; i < N; ++i) {
      const bool ties =
          offered.at[i] == best.at[i] || (is_nan(offered.at[i]) && is_nan(best.at[i]));
      if (!ties) product.at[i] = 0;
    }
    return product;
  }

 private:
  template <class Acc, int N>
  STREW_INLINE static Pack<Acc, N> times(Pack<Acc, N> a, const Pack<Acc, N>& b) {
    for (int i = 0; i < N; ++i) a.at[i] *= b.at[i];
    return a;
  }

  // As the result was.
  template <class Acc, int N>
  [[nodiscard]] STREW_INLINE Pack<Acc, N> rounded(Pack<Acc, N> numbers) const {
    visit_dtype(extremes.by_slot.dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      if constexpr (is_narrow_float<T>) numbers = numbers.template as<T>().template as<Acc>();
    });
    return numbers;
  }
};

// Over some columns of the messages, N to a place.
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

// Over the updates, with `lanes` places for each head. They take turns along its columns, so that
// neighbours read neighbouring memory.
template <class Acc, int N>
struct SumProducts {
  MessageProducts products;
  Elements to;
  std::int64_t batches;
  int lane_bits;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const std::int64_t lanes = std::int64_t{1} << lane_bits;
    const std::int64_t head = at.column >> lane_bits;
    const std::int64_t begin = head * products.head_width;
    Pack<Acc, N> sums = {};
    double carry = 0;  // It takes the sums now and then, so that they never have many terms.
    unsigned steps = 0;
    for (std::int64_t batch = 0; batch < batches; ++batch) {
      for (std::int64_t column = (at.column & (lanes - 1)) * N; column < products.head_width;
           column += lanes * N) {
        const auto terms = products.of<Acc, N>({batch, at.row, begin + column}, head);
        for (int i = 0; i < N; ++i) sums.at[i] += terms.at[i];
        if (++steps % kEvictionPeriod != 0) continue;
        for (int i = 0; i < N; ++i) carry += sums.at[i];
        sums = {};
      }
    }
    for (int i = 1; i < N; ++i) sums.at[0] += sums.at[i];
    to.store(at, steps < kEvictionPeriod ? sums.at[0] : static_cast<Acc>(carry + sums.at[0]));
  }
};

// Over the updates and heads.
template <class Acc>
struct JoinLanes {
  Elements to;
  const Acc* lanes;  // Packed.
  std::int64_t heads;
  int count;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const Acc* const mine = lanes + (at.row * heads + at.column) * count;
    Acc sum = 0;
    for (int i = 0; i < count; ++i) sum += mine[i];
    to.store(at, sum);
  }
};

}  // namespace strew::detail
