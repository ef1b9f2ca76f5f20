// Elementwise kernels that come before and after a reduction. A Number is double for floats, and
// int64_t for integers: either holds every value of its kind.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/dispatch.h"
#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/slot_maps.h"
#include "strew/kernels/types/elements.h"
#include "strew/kernels/types/policies.h"

namespace strew::detail {

// Elements of 16 bytes get the bits twice.
struct FillBits {
  Elements to;
  std::uint64_t bits;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const Pack<std::uint64_t, 2> value = {{bits, bits}};
    move_element(to.address(at, size_of(to.dtype)), &value, size_of(to.dtype));
  }
};

template <class Number>
struct Widen {
  Elements to;
  Elements from;
  bool replaces_nan;
  Number replacement;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const auto value = from.load<Number>(at);
    to.store(at, replaces_nan && value != value ? replacement : value);
  }
};

// Writes the bits of each integer from `low_bits` up, as an i64.
struct TakeHighBits {
  Elements to;
  Elements from;
  int low_bits;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    to.get<std::int64_t>(at) = from.load<std::int64_t>(at) >> low_bits;
  }
};

// Writes an i64 for each update: its position, or 1 without `with_position`. Where `values` has a
// NaN, it writes -1 or 0 respectively.
struct Mark {
  Elements to;
  Elements values;  // Optional.
  bool with_position;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const bool absent = values.data != nullptr && is_nan(values.load<double>(at));
    to.get<std::int64_t>(at) = with_position ? (absent ? -1 : at.row) : !absent;
  }
};

// Runs over the updates, and finds the lowest position that has each slot's minimum or maximum.
template <class Number>
struct FindPositions {
  Elements positions;
  Elements extremes;
  Elements values;
  IndexMap map;
  Slot slots;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const Slot slot = map.slot(map.at(at.row), slots);
    if (slot == slots) return;
    const auto value = values.load<Number>(at);
    const auto best = extremes.load<Number>(at.in_row(slot));
    if (same_bits(value, best) || (value != value && best != best)) {
      apply_atomically(op::Min{}, &positions.get<std::int64_t>(at.in_row(slot)), at.row);
    }
  }
};

// Runs over the output, and rounds each accumulator into it, once. Slots that received nothing get
// the fill, or are left alone. With a fill, `accs` may be `out`.
template <class Number>
struct Finish {
  Elements out;
  Elements accs;
  Elements counts;     // Without them, a slot that still has the identity is taken as untouched.
  Elements positions;  // Optional.
  Reduce reduce;
  bool include_self;
  bool saturate;
  Number identity;
  // An update's position along the axis is its row / position_step % position_count.
  std::int64_t position_step;
  std::int64_t position_count;
  bool fills;
  Number fill;
  // For a mean of integers whose sum may have wrapped: the sum of their bits from `low_bits` up.
  Elements high_sums = {};
  int low_bits = 32;
  std::int64_t batches_each = 1;  // This many consecutive batches use each batch of the counts.

  [[nodiscard]] STREW_INLINE const std::int64_t& count_at(Place at) const {
    return counts.get<std::int64_t>({group_of(at.batch, batches_each), at.row, at.column});
  }

  // What stands in for a count where there are none.
  [[nodiscard]] STREW_INLINE std::int64_t count_for(Number acc) const {
    return same_bits(acc, identity) ? 0 : 1;
  }

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const auto acc = accs.load<Number>(at);
    const std::int64_t count = counts.data != nullptr ? count_at(at) : count_for(acc);
    const Number total = include_self ? combine(acc, out.load<Number>(at)) : acc;
    if (positions.data != nullptr) {
      auto& position = positions.get<std::int64_t>(at);
      const bool won = count != 0 && same_bits(total, acc);
      position = won ? position / position_step % position_count : -1;
    }
    if (count != 0 || fills) out.store(at, result(at, acc, total, count), saturate);
  }

  // An extreme is `acc` unless `old` is strictly better.
  [[nodiscard]] STREW_INLINE Number combine(Number acc, Number old) const {
    if (reduce == Reduce::min) return op::Min{}(acc, old);
    if (reduce == Reduce::max) return op::Max{}(acc, old);
    return reduce == Reduce::mul ? op::Mul{}(acc, old) : op::Add{}(acc, old);
  }

  // `total` is `acc` combined with any old value.
  [[nodiscard]] STREW_INLINE Number result(Place at, Number acc, Number total,
                                           std::int64_t count) const {
    if (count == 0) return fill;
    return reduce == Reduce::mean ? mean(at, acc, total, count + include_self) : total;
  }

 private:
  // `sum` is `acc` plus any old value. An integer sum may have wrapped, so it is rebuilt as a high
  // and a low digit, and divided by long division, which rounds down.
  [[nodiscard]] STREW_INLINE Number mean(Place at, [[maybe_unused]] Number acc, Number sum,
                                         std::int64_t count) const {
    if constexpr (std::is_integral_v<Number>) {
      using Unsigned = std::uint64_t;
      std::int64_t high = high_sums.data != nullptr ? high_sums.get<Number>(at) : acc >> low_bits;
      if (include_self) high += out.load<Number>(at) >> low_bits;
      const Unsigned low = static_cast<Unsigned>(sum) - (static_cast<Unsigned>(high) << low_bits);
      high += static_cast<std::int64_t>(low >> low_bits);
      const std::int64_t quotient = high / count - (high % count < 0);
      const Unsigned rest = (static_cast<Unsigned>(high) - static_cast<Unsigned>(quotient) * count)
                                << low_bits |
                            (low & ((Unsigned{1} << low_bits) - 1));
      return static_cast<Number>((static_cast<Unsigned>(quotient) << low_bits) + rest / count);
    } else {
      return sum / static_cast<Number>(count);
    }
  }
};

// Runs over the output, and takes the value at each slot's last position, if that is not -1.
template <class Number>
struct Assign {
  Elements out;
  Elements values;
  Elements last_positions;
  bool saturate;
  std::int64_t batches_each;  // This many consecutive batches use each batch of the positions.

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const std::int64_t position =
        last_positions.get<std::int64_t>({group_of(at.batch, batches_each), at.row, at.column});
    if (position < 0) return;
    if (out.dtype == values.dtype && !saturate) {
      const std::size_t size = size_of(out.dtype);
      move_element(out.address(at, size), values.address(at.in_row(position), size), size);
    } else {
      out.store(at, values.load<Number>(at.in_row(position)), saturate);
    }
  }
};

}  // namespace strew::detail
