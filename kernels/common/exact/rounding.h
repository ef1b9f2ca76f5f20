// The last step of an exact sum or mean: its one rounding, into the output.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/exact_digits.h"
#include "strew/kernels/common/exact/estimate.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail {

// The dtype must be a float.
STREW_INLINE constexpr strew_detail_format format_of(DType dtype) {
  strew_detail_format format = STREW_DETAIL_F64;
  visit_dtype(dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_float<T>) format = exact::format_of<T>();
  });
  return format;
}

// The digits are a superaccumulator: a fixed-point number wide enough to hold a sum exactly. This
// layout holds any sum of floats no wider than Acc, with the old value of an output.
template <class Acc>
STREW_INLINE constexpr exact::Layout full_layout() {
  return exact::layout_for(exact::format_of<Acc>());
}

// Elements that received nothing are left alone.
struct Rounding {
  Elements out;
  // They are needed where a skipped NaN has been replaced by -0, and for a mean unless its kernel
  // counts the terms.
  Elements counts;
  bool mean;
  bool include_self;
  bool saturate;

  // This tests the dtype, because the pointer is null while scratch memory is being measured.
  [[nodiscard]] STREW_INLINE bool has_counts() const { return counts.dtype == DType::i64; }

  // Whether an exact sum of terms can go straight to an output of that dtype.
  [[nodiscard]] STREW_INLINE bool is_plain(DType dtype) const {
    return out.dtype == dtype && !has_counts() && !saturate;
  }

  // These three return false, and write nothing, if the error bound cannot decide the rounding.
  [[nodiscard]] STREW_INLINE bool from_estimate(Place at, const Estimate& sum) const {
    return from_estimate(at, sum, sum.is_empty() ? 0 : 1);
  }

  [[nodiscard]] STREW_INLINE bool from_estimate(Place at, Estimate sum, std::int64_t terms) const {
    const std::int64_t count = has_counts() ? counts.get<std::int64_t>(at) : terms;
    if (count == 0) return true;
    if (include_self) sum.add(out.load<double>(at));
    return from_total(at, sum, count + include_self);
  }

  // The sum and the count have any old value in them already.
  [[nodiscard]] STREW_INLINE bool from_total(Place at, Estimate sum, std::int64_t count) const {
    const bool is_f64 = out.dtype == DType::f64;
    double result = sum.high;
    double other = result;
    if (std::isfinite(sum.high)) {
      if (mean) sum = sum.over(static_cast<double>(count));
      // Rounding is monotonic, so if the ends of the interval agree, so does all between them.
      const double reach = sum.slack == 0 ? 0 : 4 * sum.slack + std::fabs(sum.low) * 0x1p-50;
      const auto end = [&](double low) {
        return is_f64 ? sum.high + low : sum_for_rounding<float>(sum.high, low);
      };
      result = end(sum.low - reach);
      other = reach == 0 ? result : end(sum.low + reach);
      // In a format whose overflow is NaN, ends of opposite signs could agree by both overflowing.
      if (!std::isfinite(result) || !std::isfinite(other) ||
          std::signbit(result) != std::signbit(other))
        return false;
    } else if (is_f64) {
      return false;  // It may have overflowed on the way.
    }
    const std::uint64_t bits = encode(result);
    if (!same_bits(other, result) && encode(other) != bits) return false;
    store(at, bits);
    return true;
  }

  // It overwrites the words.
  template <class Words>
  STREW_INLINE void from_digits(Place at, Words&& words, exact::Layout layout) const {
    const std::int64_t count =
        has_counts() ? counts.get<std::int64_t>(at) : exact::count_terms(words);
    if (count == 0) return;
    if (include_self) exact::add(words, layout, out.load<double>(at));
    store(at, exact::round(words, layout, mean ? count + include_self : 1, format_of(out.dtype),
                           saturate && size_of(out.dtype) < sizeof(float)));
  }

 private:
  // Every NaN is given the same bits.
  [[nodiscard]] STREW_INLINE std::uint64_t encode(double value) const {
    std::uint64_t bits = 0;
    visit_dtype(out.dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      if constexpr (is_float<T>) {
        const T rounded = [&] {
          if constexpr (is_narrow_float<T>) {
            if (saturate) return T::saturated(value);
          }
          return T(value);
        }();
        bits = is_nan(rounded) ? strew_detail_nan(exact::format_of<T>()) : to_bits(rounded);
      }
    });
    return bits;
  }

  STREW_INLINE void store(Place at, std::uint64_t bits) const {
    visit_dtype(out.dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      if constexpr (is_float<T>) out.get<T>(at) = bit_cast<T>(static_cast<Bits<T>>(bits));
    });
  }
};

}  // namespace strew::detail
