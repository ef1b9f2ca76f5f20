// Where a problem's values come from. The fused sources compute each value on its way into the
// reduction, so that it is never stored.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "strew/atomics/annotations.h"
#include "strew/atomics/operations.h"
#include "strew/kernels/common/slot_maps.h"

namespace strew::detail {

// Update e takes row e of the values, whose elements are adjacent.
struct PlainValues {};

// Each value is 1, and is summed in i64. There is no array of values.
struct Ones {};

// The values are column-major: the elements of a row lie `stride` apart.
struct Columns {
  std::int64_t stride;
};

// Update e takes row rows[e] of the values, and column f is scaled by weights[e, f / head_width].
// Summed, that is a sparse matrix times a dense one (SpMM).
struct Gathering {
  Slot source_rows;
  std::int64_t head_width;
  bool has_rows = false;          // If not, update e takes row e.
  IndexMap rows = {};             // Resolved.
  std::int64_t heads = 0;         // 0 where there are no weights.
  const void* weights = nullptr;  // Packed rows of the accumulator's type.
  bool rounds_to_f32 = false;  // The factors were widened from f32, so products are rounded to it.

  // An update whose row is `source_rows` or more is to be skipped.
  [[nodiscard]] STREW_INLINE Slot row_of(std::uint32_t position) const {
    return has_rows ? static_cast<Slot>(rows.at(position)) : position;
  }

  template <class Acc>
  [[nodiscard]] STREW_INLINE Acc term(Acc value, Acc weight) const {
    const Acc product = op::Mul{}(value, weight);
    if constexpr (std::is_same_v<Acc, double>) {
      if (rounds_to_f32) return static_cast<float>(product);
    }
    return product;
  }
};

// Each value becomes a function of its distance from its slot's centre. For sums of floats.
struct Centring {
  enum Function : std::uint8_t { distance, square, exponential };

  Function function;
  const void* centres;  // Packed, of the accumulator's type and the output's shape.

  // An infinite maximum is no use as a centre: it would turn infinities into NaN.
  template <class Acc>
  STREW_INLINE static Acc finite_or_zero(Acc centre) {
    return std::isinf(centre) ? 0 : centre;
  }

  template <class Acc>
  STREW_INLINE Acc operator()(Acc value, Acc centre) const {
    if (function == exponential) return std::exp(value - finite_or_zero(centre));
    return function == square ? (value - centre) * (value - centre) : value - centre;
  }
};

using Source = std::variant<PlainValues, Ones, Columns, Gathering, Centring>;

}  // namespace strew::detail
