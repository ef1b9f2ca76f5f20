// The elementwise steps of the gradients. Each is a short formula of up to four tensors. Any of
// them may be a table that is read through the index, so that its gather is never stored.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/pack.h"
#include "strew/atomics/warp.h"
#include "strew/kernels/common/elementwise/index.h"

namespace strew::detail {

// The operands are a, b, c and d, and the constant is k. The selections come first, and give 0
// where they do not hold.
enum class Formula : std::uint8_t {
  equals,            // 1 where a equals b.
  ties,              // 1 where a equals b, or both are NaN.
  where_equal,       // c where a equals b.
  where_tied,        // c where a equals b, or both are NaN.
  where_nonzero,     // b where a is not zero.
  where_zero,        // b where a is zero.
  where_number,      // b where a is not NaN.
  quotient,          // a / b
  share,             // a / max(b + c + k, 1)
  variance_slope,    // 2a / max(b - k, 0)
  scaled_distance,   // a (b - c - d)
  minus_scaled_exp,  // a - exp(b) c
};

// V is a float, a double, or one of the compiler's vectors of those.
template <Formula F, class V>
STREW_INLINE V selection(V a, V b, [[maybe_unused]] V c) {
  const V zero = {};
  // NOLINTBEGIN(misc-redundant-expression): only a NaN differs from itself.
  if constexpr (F == Formula::equals || F == Formula::where_equal) {
    return a == b ? c : zero;
  } else if constexpr (F == Formula::ties || F == Formula::where_tied) {
    return a == b || (a != a && b != b) ? c : zero;
  } else if constexpr (F == Formula::where_nonzero) {
    return a != zero ? b : zero;
  } else if constexpr (F == Formula::where_zero) {
    return a == zero ? b : zero;
  } else {
    return a == a ? b : zero;
  }
  // NOLINTEND(misc-redundant-expression)
}

template <Formula F, class V>
STREW_INLINE V evaluate(V a, V b, [[maybe_unused]] V c, [[maybe_unused]] V d,
                        [[maybe_unused]] V k) {
  [[maybe_unused]] const V zero = {};
  [[maybe_unused]] const V one = zero + 1;
  if constexpr (F <= Formula::where_number) {
    return selection<F>(a, b, F <= Formula::ties ? one : c);
  } else if constexpr (F == Formula::quotient) {
    return a / b;
  } else if constexpr (F == Formula::share) {
    return a / (b + c + k > one ? b + c + k : one);
  } else if constexpr (F == Formula::variance_slope) {
    return (a + a) / (b > k ? b - k : zero);
  } else if constexpr (F == Formula::scaled_distance) {
    return a * (b - c - d);
  } else if constexpr (std::is_floating_point_v<V>) {
    return a - std::exp(b) * c;
  } else {
    for (unsigned i = 0; i < sizeof(V) / sizeof(b[0]); ++i) b[i] = std::exp(b[i]);
    return a - b * c;
  }
}

// Calls visit(integral_constant) with the formula.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <Formula First = Formula::equals, class Visit>
STREW_INLINE void visit_formula(Formula formula, const Visit& visit) {
  if (formula == First) return visit(std::integral_constant<Formula, First>());
  if constexpr (First != Formula::minus_scaled_exp)
    visit_formula<static_cast<Formula>(static_cast<int>(First) + 1)>(formula, visit);
}

// One whose values are null is zero.
struct Operand {
  Elements values = {};
  // If so, the values are packed, of the accumulator's type, and have a row for each slot.
  bool is_table = false;
  std::int64_t batches_each = 1;  // This many consecutive batches use each batch of the values.

  [[nodiscard]] STREW_INLINE Place own_place(Place at) const {
    return {group_of(at.batch, batches_each), at.row, at.column};
  }
};

struct Evaluation {
  static constexpr int kOperands = 4;

  Formula formula;
  Elements to;  // It may be one of the operands, but not a table.
  Operand operands[kOperands];
  double constant = 0;
  // With tables, the grid is that of the updates, and one that has no slot gets 0.
  bool has_tables = false;
  SlotLookup lookup = {};
  // Optional, with tables. The results are then not stored, and those that are not zero are counted
  // in this table of i32, by atomics.
  Elements tallies = {};
};

// It takes N adjacent columns to a place, which must share their slot.
template <class Acc, int N>
struct Evaluate : Evaluation {
  using Numbers = Pack<Acc, N>;

  STREW_INLINE void operator()(Place at, const FaultRecord& faults) const {
    at.column *= N;
    const std::int64_t slot = has_tables ? lookup.slot(at, faults) : 0;
    Numbers results = {};
    if (!has_tables || is_slot(slot, lookup.slots)) {
      const Numbers a = load(operands[0], at, slot);
      const Numbers b = load(operands[1], at, slot);
      const Numbers c = load(operands[2], at, slot);
      const Numbers d = load(operands[3], at, slot);
      visit_formula(formula,
                    [&](auto known) { results = results_of<decltype(known)::value>(a, b, c, d); });
    }
    if (tallies.data == nullptr) return to.store_pack(at, results);
    for (int i = 0; i < N; ++i) {
      if (results.at[i] != 0) warp_atomic_add(&tallies.get<std::int32_t>(at.in_row(slot)) + i, 1);
    }
  }

  template <Formula F>
  [[nodiscard]] STREW_INLINE Numbers results_of(const Numbers& a, const Numbers& b,
                                                const Numbers& c, const Numbers& d) const {
    Numbers results = {};
    for (int i = 0; i < N; ++i)
      results.at[i] = evaluate<F>(a.at[i], b.at[i], c.at[i], d.at[i], static_cast<Acc>(constant));
    return results;
  }

 private:
  [[nodiscard]] STREW_INLINE static Numbers load(const Operand& operand, Place at,
                                                 std::int64_t slot) {
    const Elements& values = operand.values;
    if (values.data == nullptr) return {};
    if (operand.is_table) return values.pack<Acc, N>(at.in_row(slot));
    // The only integers are tallies, and counts that the columns of a row share.
    if (values.dtype == DType::i32) return values.pack<std::int32_t, N>(at).template as<Acc>();
    if (values.dtype == DType::i64)
      return Numbers::filled(static_cast<Acc>(values.get<std::int64_t>(operand.own_place(at))));
    return values.load_pack<Acc, N>(at);
  }
};

}  // namespace strew::detail
