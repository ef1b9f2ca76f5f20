// The sink for the fast path of exact sums. It adds in f64, and uses an error bound to prove that
// each result is rounded correctly. tile_walk.h says what a sink is.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/arithmetic.h"
#include "strew/kernels/common/exact/certificate.h"
#include "strew/kernels/common/modes.h"
#include "strew/kernels/gpu/segmented/row_piece.h"
#include "strew/kernels/gpu/segmented/tile_walk.h"

namespace strew::detail::gpu {

// Marks the unproven elements, whose rounding the error bound cannot decide. There is a byte for
// each thread's piece of each output row, with a bit for each element. Every segment writes its
// bytes, so they need no clearing. Rows are padded to whole words, because an atomic on a byte
// reads the word around it.
struct Marks {
  Rows<std::uint8_t> bytes;
  int piece_bits;  // A piece has 2 to this power elements.

  [[nodiscard]] __device__ std::uint8_t& byte(Place at) const {
    return bytes.row(at.batch, at.row)[at.column >> piece_bits];
  }
  [[nodiscard]] __device__ unsigned bit(Place at) const {
    return 1U << (at.column & ((1 << piece_bits) - 1));
  }
  [[nodiscard]] __device__ bool has(Place at) const { return (byte(at) & bit(at)) != 0; }
};

// The Join of the carries.
struct EstimateJoin {
  using Carry = Estimate;

  RoundedSegments goal;
  Marks marks;

  __device__ static bool wants(Place /*at*/) { return true; }
  __device__ static void merge(Estimate& total, const Estimate& other) { total.merge(other); }
  __device__ void finish(Place at, const Estimate& total) const {
    if (!round_or_flag(at, total)) atomic_or(&marks.byte(at), marks.bit(at));
  }

  [[nodiscard]] __device__ bool round_or_flag(Place at, const Estimate& total) const {
    if (goal.rounding.from_estimate(at, total)) return true;
    goal.needs_fallback.raise();
    return false;
  }
};

// The sums of one thread's piece of a segment.
template <class Term, int N>
struct SegmentSums {
  static constexpr bool kHasExcess = Certificate<Term>::kHasExcess;

  double high[N];
  double excess[kHasExcess ? N : 1];
  Certificate<Term> certificate;

  __device__ void add(int i, double term) {
    if constexpr (kHasExcess) {
      const TwoSum both = two_sum(high[i], term);
      high[i] = both.sum;
      excess[i] -= both.error;
    } else {
      high[i] += term;
    }
  }
  [[nodiscard]] __device__ Estimate estimate(int i) const {
    return certificate.estimate(high[i], kHasExcess ? excess[i] : 0);
  }
};

// Rounds the sums for any reduction and output, and returns a bit for each unproven one. It is not
// inlined, because the walk would have five copies of it.
template <class Sums>
__device__ __noinline__ unsigned round_each(const EstimateJoin& estimates, Place first,
                                            const Sums& sums) {
  unsigned unproven = 0;
#pragma unroll 1
  for (unsigned i = 0; i < sizeof sums.high / sizeof(double); ++i) {
    unproven |=
        !estimates.round_or_flag({first.batch, first.row, first.column + i}, sums.estimate(i)) << i;
  }
  return unproven;
}

// Sums terms that have the precision of Term, from values of type T, in pieces of adjacent
// elements. Without `General`, is_plain must be true, which saves the registers of a function call.
template <class T, class Term, bool General>
struct ProvingSink {
  static constexpr int kThreads = 128;
  static constexpr bool kIsGeneral = General;

  EstimateJoin estimates;
  ByteRows out;
  ByteRows marks;
  Rows<Estimate> carries;
  bool is_plain;  // The output is of T or Term, and sums go straight to it.

  template <class Piece>
  class Writer {
    using Sums = SegmentSums<Term, Piece::kElements>;

   public:
    __device__ Writer(const ProvingSink& sink, const Piece& piece, std::int64_t batch)
        : sink_(sink),
          out_(sink.out, batch, piece.column(0)),
          marks_(sink.marks, batch, piece.column(0) / Piece::kElements) {}

    __device__ void prefetch(Slot slot) const { Piece::prefetch(out_.at<T>(slot)); }

    __device__ void begin_segment(Slot /*slot*/) {
      const double zero = fresh(-0.0);
      for (double& high : sums_.high) high = zero;
      for (double& excess : sums_.excess) excess = -zero;
      sums_.certificate = {};
    }

    template <class Value>
    __device__ void add(Value value, std::uint32_t /*row*/ = 0) {
      ++sums_.certificate.terms;
      for (int i = 0; i < Piece::kElements; ++i) {
        const Wide<T> term = value(i);
        sums_.certificate.see(term);
        sums_.add(i, term);
      }
    }

    __device__ void set_aside() const { aside<Sums, kThreads>(threadIdx.x) = sums_; }
    __device__ void merge_aside(unsigned thread) {
      const Sums& other = aside<Sums, kThreads>(thread);
      sums_.certificate.merge(other.certificate);
      for (int i = 0; i < Piece::kElements; ++i) {
        sums_.add(i, other.high[i]);
        if constexpr (Sums::kHasExcess) sums_.excess[i] += other.excess[i];
      }
    }

    __device__ void finish_segment(Slot slot) {
      const bool is_wide = !std::is_same_v<T, Term> && sink_.out.element_size == sizeof(Term);
      unsigned unproven = 0;
      if (!General || sink_.is_plain) {
        if (!(is_wide ? finish_plainly<Term>(slot) : finish_plainly<T>(slot))) {
          unproven = ~0U;
          sink_.estimates.goal.needs_fallback.raise();
        }
      } else if constexpr (General) {
        unproven = round_each(sink_.estimates, place_of(slot), Sums(sums_));
      }
      *marks_.at<std::uint8_t>(slot) = unproven;
    }

    __device__ void share_segment(Slot slot, std::int64_t row, const Piece& piece,
                                  std::int64_t batch) const {
      Estimate* const carries = sink_.carries.row(batch, row) + piece.column(0);
      for (int i = 0; i < Piece::kElements; ++i) carries[i] = sums_.estimate(i);
      const std::int64_t lane = piece.column(0) / Piece::kElements;
      if (row % 2 != 0)
        reinterpret_cast<std::uint32_t*>(sink_.estimates.marks.bytes.row(batch, slot))[lane / 4] =
            0;
    }

   private:
    // The old values are one more term. Returns false, and writes nothing, if any sum is unproven.
    template <class Out>
    __device__ bool finish_plainly(Slot slot) {
      using Values = Pack<Out, Piece::kElements>;
      if (sums_.certificate.terms == 0) return true;
      Out* const at = out_.at<Out>(slot);
      if (sink_.estimates.goal.rounding.include_self) {
        add([old = Piece::load(at)](int i) { return Wide<T>(old.at[i]); });
      }
      Values values = {};
      bool is_simple = sums_.certificate.is_exact();
      for (int i = 0; i < (Sums::kHasExcess ? Piece::kElements : 0); ++i) {
        is_simple &= !could_round_twice<Out>(sums_.high[i], -sums_.excess[i]);
      }
      if (__builtin_expect(is_simple, 1)) {
        for (int i = 0; i < Piece::kElements; ++i)
          values.at[i] = Out(Sums::kHasExcess ? sums_.high[i] - sums_.excess[i] : sums_.high[i]);
      } else if (!round_carefully(values)) {
        return false;
      }
      for (Out& value : values.at) value = with_one_nan(value);
      Piece::store(at, values);
      return true;
    }

    template <class Out, int N>
    __device__ bool round_carefully(Pack<Out, N>& values) const {
      // Both ends of the error interval must round alike. The slack is at least one ulp of what it
      // is added to, so four times the slack also covers the rounding of that addition.
      const double reach = 4 * sums_.certificate.slack();
      bool agree = std::isfinite(reach);
#pragma unroll 1
      for (int side = 0; side < (reach == 0 ? 1 : 2); ++side) {
        const double shift = side == 0 ? -reach : reach;
        for (int i = 0; i < N; ++i) {
          const double high = sums_.high[i];
          const Out end(Sums::kHasExcess ? sum_for_rounding<Out>(high, shift - sums_.excess[i])
                                         : high + shift);
          agree &= side == 0 || same_bits(end, values.at[i]);
          values.at[i] = end;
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

    // The batch and column are recovered from the address of the marks, which saves registers.
    [[nodiscard]] __device__ Place place_of(Slot slot) const {
      const std::int64_t offset = marks_.at<std::byte>(0) - sink_.marks.data;
      return {offset / sink_.marks.batch_stride, slot,
              offset % sink_.marks.batch_stride * Piece::kElements};
    }

    const ProvingSink& sink_;
    Column out_;
    Column marks_;
    Sums sums_;
  };
};

}  // namespace strew::detail::gpu
