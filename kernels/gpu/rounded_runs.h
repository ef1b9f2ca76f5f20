// The sink for the cheap path of exact sums. tile_walk.h says what a sink is.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/atomics/arithmetic.h"
#include "strew/kernels/common/exactness.h"
#include "strew/kernels/gpu/row_piece.h"
#include "strew/kernels/gpu/tile_walk.h"

namespace strew::detail::gpu {

// Which elements are in doubt: a byte for each thread's piece of each row of the output, with a bit
// for each element. Every run that is met writes its byte, so they need no clearing. Rows are
// whole words, because an atomic on a byte reads the word around it.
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
struct EstimatedRuns {
  using Carry = Estimate;

  RoundedRuns goal;
  Marks marks;

  __device__ static bool wants(Place /*at*/) { return true; }
  __device__ static void merge(Estimate& total, const Estimate& other) { total.merge(other); }
  __device__ void finish(Place at, const Estimate& total) const {
    if (!settle(at, total)) atomic_or(&marks.byte(at), marks.bit(at));
  }

  [[nodiscard]] __device__ bool settle(Place at, const Estimate& total) const {
    if (goal.rounding.from_estimate(at, total)) return true;
    goal.doubt.raise();
    return false;
  }
};

// The sums of one piece of a run.
template <class Term, int N>
struct RunSums {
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

// For any reduction and output. A call, since the walk would inline it five times.
template <class Sums>
__device__ __noinline__ unsigned settle_each(const EstimatedRuns& runs, Place first,
                                             const Sums& sums) {
  unsigned doubtful = 0;
#pragma unroll 1
  for (unsigned i = 0; i < sizeof sums.high / sizeof(double); ++i) {
    doubtful |= !runs.settle({first.batch, first.row, first.column + i}, sums.estimate(i)) << i;
  }
  return doubtful;
}

// Sums of terms that have the precision of Term, from values of type T. Pieces are adjacent.
// Without `General`, every sum must be plain; that saves the registers of a call.
template <class T, class Term, bool General>
struct ProvedRuns {
  static constexpr int kThreads = 128;
  static constexpr bool kIsGeneral = General;

  EstimatedRuns runs;
  ByteRows out;
  ByteRows marks;
  Rows<Estimate> carries;
  bool is_plain;  // The output is of T or Term, and sums go straight to it.

  template <class Piece>
  class Writer {
    using Sums = RunSums<Term, Piece::kElements>;

   public:
    __device__ Writer(const ProvedRuns& sink, const Piece& piece, std::int64_t batch)
        : sink_(sink),
          out_(sink.out, batch, piece.column(0)),
          marks_(sink.marks, batch, piece.column(0) / Piece::kElements) {}

    __device__ void prefetch(Slot slot) const { Piece::prefetch(out_.at<T>(slot)); }

    __device__ void begin_run(Slot /*slot*/) {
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

    __device__ void finish_run(Slot slot) {
      const bool is_wide = !std::is_same_v<T, Term> && sink_.out.element_size == sizeof(Term);
      unsigned doubtful = 0;
      if (!General || sink_.is_plain) {
        if (!(is_wide ? finish_plainly<Term>(slot) : finish_plainly<T>(slot))) {
          doubtful = ~0U;
          sink_.runs.goal.doubt.raise();
        }
      } else if constexpr (General) {
        doubtful = settle_each(sink_.runs, place_of(slot), Sums(sums_));
      }
      *marks_.at<std::uint8_t>(slot) = doubtful;
    }

    __device__ void share_run(Slot slot, std::int64_t row, const Piece& piece,
                              std::int64_t batch) const {
      Estimate* const carries = sink_.carries.row(batch, row) + piece.column(0);
      for (int i = 0; i < Piece::kElements; ++i) carries[i] = sums_.estimate(i);
      const std::int64_t lane = piece.column(0) / Piece::kElements;
      if (row % 2 != 0)
        reinterpret_cast<std::uint32_t*>(sink_.runs.marks.bytes.row(batch, slot))[lane / 4] = 0;
    }

   private:
    // The old values are one more term. Returns false, and writes nothing, if any is in doubt.
    template <class Out>
    __device__ bool finish_plainly(Slot slot) {
      using Values = Pack<Out, Piece::kElements>;
      if (sums_.certificate.terms == 0) return true;
      Out* const at = out_.at<Out>(slot);
      if (sink_.runs.goal.rounding.include_self) {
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
      // The slack is at least the last place of what it is added to, so four cover that rounding.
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

    // The address of the marks tells the batch and column without registers for them.
    [[nodiscard]] __device__ Place place_of(Slot slot) const {
      const std::int64_t offset = marks_.at<std::byte>(0) - sink_.marks.data;
      return {offset / sink_.marks.batch_stride, slot,
              offset % sink_.marks.batch_stride * Piece::kElements};
    }

    const ProvedRuns& sink_;
    Column out_;
    Column marks_;
    Sums sums_;
  };
};

}  // namespace strew::detail::gpu
