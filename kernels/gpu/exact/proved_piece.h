// One thread's part of a slot's exact sum, on the fast path. It adds in f64, and uses an error
// bound to prove that each result is rounded correctly.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/common/epilogue.h"
#include "strew/kernels/common/exact/certificate.h"
#include "strew/kernels/common/exact/rounding.h"
#include "strew/kernels/gpu/segmented/folded_piece.h"
#include "strew/kernels/gpu/segmented/row_piece.h"

namespace strew::detail::gpu {

// Whether sums of values of that dtype can be rounded inline, and stored as vectors.
inline bool rounds_inline(const Rounding& rounding, DType values) {
  return is_output_for(values, rounding.out.dtype) && rounding.is_plain(rounding.out.dtype);
}

// It sums N adjacent columns of values of type T. If it is `General`, the terms may be products or
// the old values of a wider output, and any Rounding will do. If not, the result is a sum of type T
// that rounds_inline(), which saves the registers of a function call.
template <class T, int N, bool General>
class ProvedPiece {
  using Term = std::conditional_t<General, Wide<T>, T>;
  using Piece = VectorPiece<T, N>;
  static constexpr bool kHasExcess = Certificate<Term>::kHasExcess;
  // An f64 has 29 bits to spare for sums of f32, which most segments never use up.
  static constexpr bool kMaySkipExcess = std::is_same_v<Term, float>;
  // A general piece of floats rounds the rest in a function, which keeps the walk small.
  static constexpr bool kRoundsSumsInline = !(General && kMaySkipExcess);

 public:
  [[nodiscard]] __device__ std::uint32_t count() const { return certificate_.terms; }

  [[nodiscard]] __device__ Estimate estimate(int i) const {
    return certificate_.estimate(high_[i], excess(i));
  }

  __device__ void clear() {
    const double zero = fresh(-0.0);
    for (double& high : high_) high = zero;
    for (double& excess : excess_) excess = -zero;
    certificate_ = {};
  }

  // Adds a row whose element i is value(i).
  template <class Value>
  __device__ void add(Value value) {
    Wide<T> terms[N];
    ++certificate_.terms;
    for (int i = 0; i < N; ++i) {
      terms[i] = value(i);
      certificate_.see(terms[i]);
    }
    if (kMaySkipExcess && __builtin_expect(certificate_.fits_one_part(), 1)) {
      for (int i = 0; i < N; ++i) high_[i] += terms[i];
    } else {
      for (int i = 0; i < N; ++i) add_to(i, terms[i]);
    }
  }

  __device__ void merge(const ProvedPiece& other) {
    certificate_.merge(other.certificate_);
    for (int i = 0; i < N; ++i) {
      add_to(i, other.high_[i]);
      if constexpr (kHasExcess) excess_[i] += other.excess_[i];
    }
  }

  // Writes the results that it can prove, and returns a bit for each of the others. The piece has
  // at least one term. Its first element in the output is at `out`, and has the place first().
  template <class First>
  __device__ unsigned round_into(const Rounding& rounding, bool is_inline, void* out, First first) {
    if constexpr (General) {
      bool is_done = false;
      if (is_inline) {
        visit_output<T>(rounding.out.dtype, [&](auto zero) {
          is_done = round_inline(rounding, static_cast<decltype(zero)*>(out));
        });
      }
      return is_done ? 0 : round_apart(rounding, is_inline, out, first(), ProvedPiece(*this));
    } else {
      return round_inline(rounding, static_cast<T*>(out)) ? 0 : ~0U;
    }
  }

 private:
  [[nodiscard]] __device__ double excess(int i) const { return kHasExcess ? excess_[i] : 0; }

  __device__ void add_to(int i, double term) {
    if constexpr (kHasExcess) {
      const TwoSum both = two_sum(high_[i], term);
      high_[i] = both.sum;
      excess_[i] -= both.error;
    } else {
      high_[i] += term;
    }
  }

  // It is not inlined, because the walk would have five copies of it. If `is_inline`, the sums
  // already include the old values.
  __device__ __attribute__((noinline)) static unsigned round_apart(const Rounding& rounding,
                                                                   bool is_inline, void* out,
                                                                   Place first,
                                                                   const ProvedPiece& sums) {
    bool is_done = false;
    if (is_inline && !kRoundsSumsInline) {
      visit_output<T>(rounding.out.dtype, [&](auto zero) {
        Pack<decltype(zero), N> values = {};
        is_done = rounding.mean ? sums.round_means(values) : sums.round_sums(values);
        if (is_done) store(static_cast<decltype(zero)*>(out), values);
      });
    }
    if (is_done) return 0;
    unsigned unproven = 0;
#pragma unroll 1
    for (int i = 0; i < N; ++i) {
      const Place at{first.batch, first.row, first.column + i};
      const bool is_proven = is_inline ? rounding.from_total(at, sums.estimate(i), sums.count())
                                       : rounding.from_estimate(at, sums.estimate(i), sums.count());
      unproven |= is_proven ? 0 : 1U << i;
    }
    return unproven;
  }

  // The old values are one more term. Returns false, and writes nothing, if any sum is unproven.
  template <class Out>
  __device__ bool round_inline(const Rounding& rounding, Out* out) {
    if (rounding.include_self) add([old = Piece::load(out)](int i) { return Wide<T>(old.at[i]); });
    Pack<Out, N> values = {};
    const bool is_mean = General && rounding.mean;
    const bool is_proven = __builtin_expect(round_one_part(is_mean, values), 1) ||
                           (kRoundsSumsInline && !is_mean && round_sums(values));
    if (is_proven) store(out, values);
    return is_proven;
  }

  template <class Out>
  __device__ static void store(Out* out, Pack<Out, N> values) {
    for (Out& value : values.at) value = with_one_nan(value);
    Piece::store(out, values);
  }

  // Nearly every sum is exact in one f64. Divided by a count below 2^28, that is too far from any
  // tie that it misses to be rounded onto it, so a second rounding is harmless.
  template <class Out>
  __device__ bool round_one_part(bool is_mean, Pack<Out, N>& values) {
    if (std::is_same_v<Out, double> || !certificate_.fits_one_part() ||
        !certificate_.has_finite_terms() || count() >= 1U << 28) {
      return false;
    }
    if (is_mean) {
      const CountDivisor<double> divisor(count());
      for (double& high : high_) high = divisor.divide(high);
    }
    for (int i = 0; i < N; ++i) values.at[i] = Out(high_[i]);
    return true;
  }

  template <class Out>
  __device__ bool round_sums(Pack<Out, N>& values) const {
    bool is_simple = certificate_.is_exact();
    for (int i = 0; i < (kHasExcess ? N : 0); ++i)
      is_simple &= !could_round_twice<Out>(high_[i], -excess_[i]);
    if (__builtin_expect(is_simple, 1)) {
      for (int i = 0; i < N; ++i) values.at[i] = Out(kHasExcess ? high_[i] - excess_[i] : high_[i]);
      return true;
    }
    // The slack is at least one ulp of what it is added to, so four times the slack also covers the
    // rounding of that addition.
    const double reach = 4 * certificate_.slack();
    return round_ends(values, reach, reach != 0, [&](int i, double side) {
      return kHasExcess ? sum_for_rounding<Out>(high_[i], side * reach - excess_[i])
                        : high_[i] + side * reach;
    });
  }

  template <class Out>
  __device__ bool round_means(Pack<Out, N>& values) const {
    if constexpr (std::is_same_v<Out, double>) {
      return false;
    } else {
      const double reach = 4 * certificate_.slack();
      const CountDivisor<double> divisor(count());
      return round_ends(values, reach, /*are_two=*/true, [&](int i, double side) {
        const double mean = divisor.divide(high_[i] - excess(i));
        const double margin = reach + std::fabs(mean) * 0x1p-50;
        return margin == 0 ? mean : mean + side * margin;
      });
    }
  }

  // Both ends of each error interval must round alike. end(i, -1 or 1) gives one of them.
  template <class Out, class End>
  __device__ static bool round_ends(Pack<Out, N>& values, double reach, bool are_two, End end) {
    bool agree = std::isfinite(reach);
#pragma unroll 1
    for (int side = 0; side < (are_two ? 2 : 1); ++side) {
      for (int i = 0; i < N; ++i) {
        const Out rounded(end(i, side == 0 ? -1.0 : 1.0));
        agree &= side == 0 || same_bits(rounded, values.at[i]);
        values.at[i] = rounded;
      }
    }
    return agree;
  }

  // Only a format with no infinity can round a finite sum to NaN.
  template <class Out>
  __device__ static Out with_one_nan(Out value) {
    if constexpr (std::is_same_v<Out, f8e4m3>) {
      if (is_nan(value)) return Out::from_bits(strew_detail_nan(exact::format_of<Out>()));
    }
    return value;
  }

  double high_[N];
  double excess_[kHasExcess ? N : 1];
  Certificate<Term> certificate_;
};

}  // namespace strew::detail::gpu
