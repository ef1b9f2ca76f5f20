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
#include "strew/kernels/types/elements.h"

namespace strew::detail {

// Update e takes row e of the values, whose elements are adjacent.
struct PlainValues {};

// Each value is 1, and is summed in i64. There is no array of values.
struct Ones {};

// The elements of a row lie `stride` apart. Either the values are column-major, or the stride is
// zero and each row has one value for all its columns.
struct Columns {
  std::int64_t stride;
};

// Update e takes row rows[e] of the values, and column f is scaled by weights[e, f / head_width].
// Summed, that is a sparse matrix times a dense one (SpMM).
struct Gathering {
  Slot source_rows;
  std::int64_t head_width;
  bool has_rows = false;          // If not, update e takes row e.
  IndexMap rows = {};             // Resolved, unless Selection::is_self_contained.
  std::int64_t heads = 0;         // 0 where there are no weights.
  const void* weights = nullptr;  // Packed rows of the accumulator's type.
  bool rounds_to_f32 = false;  // The factors were widened from f32, so products are rounded to it.

  // Only if Selection::is_self_contained. Each weight is first multiplied by a scale of its source
  // row, which has one for each of `blocks` equal ranges of columns. They are packed like the
  // weights.
  std::int64_t blocks = 0;
  const void* scales = nullptr;
  const char* rows_name = nullptr;  // For a fault.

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

// A second result of a weighted Gathering, from the rows that it loads anyway: for each update and
// head, the dot product of the source's row with the slot's row of `own` (SDDMM). The two results
// are the gradients of a weighted gather_scatter.
struct Dots {
  Elements own;  // Of the values' dtype, in the shape of the output.
  Elements to;   // A row for each update, with a column for each head.
};

// Whether a value has a share in the gradient of a minimum or maximum.
template <class Acc>
STREW_INLINE bool ties(Acc value, Acc best) {
  return value == best || (is_nan(value) && is_nan(best));
}

// Changes the terms of a Gathering of f32. Each gathered value is only compared with its slot's
// own, and that decides how much passes of the weight, times any gathered factor. Such sums are the
// gradients of an extreme of messages, and of GATv2's scores.
struct Gate {
  static constexpr int kElements = 4;  // All the rows are aligned packs of this many.

  enum Kind : std::uint8_t {
    own_is_best,       // All passes where the gathered value ties with the own one.
    gathered_is_best,  // The same, but it is the own value that is offered.
    rectifier,         // The derivative of a leaky ReLU, at their sum.
  };

  Kind kind;
  bool weighs_terms;
  bool weighs_offers;
  float slope = 0;
  Elements own = {};      // In the shape of the output.
  Elements factors = {};  // Optional, in the shape of the values.

  [[nodiscard]] STREW_INLINE float term(float mine, float gathered, float factor,
                                        float weight) const {
    const op::Mul times;
    const float passing = weighs_terms ? times(factor, weight) : factor;
    if (kind == rectifier) return mine + gathered > 0 ? passing : times(passing, slope);
    const float offered = times(kind == own_is_best ? gathered : mine, weighs_offers ? weight : 1);
    return ties(offered, kind == own_is_best ? mine : gathered) ? passing : 0;
  }
};

// Each value becomes a function of its distance from its slot's centre. For sums of floats.
struct Centring {
  enum Function : std::uint8_t { distance, square, exponential, one };

  Function function;
  const void* centres;     // Packed, of the accumulator's type and the output's shape.
  bool skips_nan = false;  // A value that is NaN gives 0. The exponential ignores it.

  // An infinite maximum is no use as a centre: it would turn infinities into NaN.
  template <class Acc>
  STREW_INLINE static Acc finite_or_zero(Acc centre) {
    return std::isinf(centre) ? 0 : centre;
  }

  template <class Acc>
  STREW_INLINE Acc operator()(Acc value, Acc centre) const {
    if (function == exponential) return std::exp(value - finite_or_zero(centre));
    if (skips_nan && value != value) return 0;
    const Acc gap = function == one ? 1 : value - centre;
    return function == square ? gap * gap : gap;
  }
};

using Source = std::variant<PlainValues, Ones, Columns, Gathering, Centring>;

}  // namespace strew::detail
