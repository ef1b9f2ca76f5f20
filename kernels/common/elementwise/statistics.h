// Elementwise kernels that finish softmax, logsumexp and variance.
#pragma once

#include <cmath>
#include <cstdint>

#include "strew/kernels/common/fault_record.h"
#include "strew/kernels/common/sources.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail {

// Runs over the updates, N columns to a place. `sums` has each slot's sum of exp(value - maximum).
template <class Acc, int N>
struct Normalize {
  Elements out;
  Elements values;
  Elements maxima;
  Elements sums;
  IndexMap map;
  Slot slots;
  bool logarithm;
  // With an index for each group of batches: its length, and the batches in a group.
  std::int64_t entries_each = 0;
  std::int64_t batches_each = 1;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    at.column *= N;
    Pack<Acc, N> numbers = values.load_pack<Acc, N>(at);
    const Slot slot =
        map.slot(map.at(group_of(at.batch, batches_each) * entries_each + at.row), slots);
    if (slot == slots) {
      return out.store_pack(at, Pack<Acc, N>::filled(logarithm ? -HUGE_VALF : 0));
    }
    const Pack<Acc, N> maximum = maxima.pack<Acc, N>(at.in_row(slot));
    const Pack<Acc, N> sum = sums.pack<Acc, N>(at.in_row(slot));
    for (int i = 0; i < N; ++i) {
      const Acc shifted = numbers.at[i] - Centring::finite_or_zero(maximum.at[i]);
      numbers.at[i] = logarithm ? shifted - std::log(sum.at[i]) : std::exp(shifted) / sum.at[i];
    }
    out.store_pack(at, numbers);
  }
};

// Counts are i64, except that those which skip NaN are sums of ones in the accumulator's type.
struct Counts {
  Elements numbers;
  std::int64_t batches_each = 1;  // This many consecutive batches use each batch of them.

  [[nodiscard]] STREW_INLINE double at(Place place) const {
    place.batch = group_of(place.batch, batches_each);
    if (numbers.dtype == DType::i64) return static_cast<double>(numbers.get<std::int64_t>(place));
    return numbers.dtype == DType::f32 ? numbers.get<float>(place) : numbers.get<double>(place);
  }
};

// The next three kernels run over the slots.

struct FinishLogSumExp {
  Elements out;
  Elements maxima;
  Elements sums;
  double fill;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    out.store(at, result(at));
  }

  [[nodiscard]] STREW_INLINE double result(Place at) const {
    const auto sum = sums.load<double>(at);
    const bool empty = same_bits(sum, -0.0);  // Even an exponential of zero makes it +0.
    return empty ? fill : Centring::finite_or_zero(maxima.load<double>(at)) + std::log(sum);
  }
};

// Moves each centre by the mean of the distances from it. Their sum is replaced by the part of
// that move which was lost to rounding.
struct Recentre {
  Elements centres;
  Elements distances;
  Counts counts;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    const auto count = counts.at(at);
    if (count == 0) return;
    const auto before = centres.load<double>(at);
    const double move = distances.load<double>(at) / count;
    centres.store(at, before + move);
    distances.store(at, move - (centres.load<double>(at) - before));
  }
};

struct FinishVariance {
  Elements out;
  Elements squares;
  Elements offsets;  // Of each mean from the centre that the squares are about.
  Counts counts;
  double correction;
  double fill;

  STREW_INLINE void operator()(Place at, const FaultRecord& /*faults*/) const {
    out.store(at, result(at));
  }

  [[nodiscard]] STREW_INLINE double result(Place at) const {
    const auto count = counts.at(at);
    const double freedom = count > correction ? count - correction : 0;
    const auto sum = squares.load<double>(at);
    const auto offset = offsets.load<double>(at);
    const double excess = count * offset * offset;
    // The excess is smaller than the sum, unless one of them has overflowed or underflowed.
    return count == 0 ? fill : (excess < sum ? sum - excess : sum) / freedom;
  }
};

}  // namespace strew::detail
