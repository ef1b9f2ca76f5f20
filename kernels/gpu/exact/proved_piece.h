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
      return is_done ? 0 : round_each(rounding, first(), ProvedPiece(*this), /*has_old=*/is_inline);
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

  // It is not inlined, because the walk would have five copies of it.
  __device__ __noinline__ static unsigned round_each(const Rounding& rounding, Place first,
                                                     const ProvedPiece& sums, bool has_old) {
    unsigned unproven = 0;
#pragma unroll 1
    for (int i = 0; i < N; ++i) {
      const Place at{first.batch, first.row, first.column + i};
      const bool is_proven = has_old ? rounding.from_total(at, sums.estimate(i), sums.count())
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
    if (!(General && rounding.mean ? round_means(values) : round_sums(values))) return false;
    for (Out& value : values.at) value = with_one_nan(value);
    Piece::store(out, values);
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

  // An exact f64, divided by a count below 2^28, is too far from any tie that it misses to be
  // rounded onto it. So a second rounding is harmless. Other quotients get an interval.
  template <class Out>
  __device__ bool round_means(Pack<Out, N>& values) const {
    if constexpr (std::is_same_v<Out, double>) {
      return false;
    } else {
      const bool is_one_part = certificate_.is_exact() && certificate_.fits_one_part();
      const double reach = 4 * certificate_.slack();
      const CountDivisor<double> divisor(count());
      return round_ends(values, reach, !is_one_part, [&](int i, double side) {
        const double mean = divisor.divide(high_[i] - excess(i));
        const double margin = reach + std::fabs(mean) * 0x1p-50;
        return is_one_part || margin == 0 ? mean : mean + side * margin;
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
