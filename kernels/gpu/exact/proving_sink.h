// The sink for the fast path of exact sums, which marks the results that it cannot prove.
// tile_walk.h says what a sink is.
#pragma once

#include <cstdint>

#include "strew/atomics/arithmetic.h"
#include "strew/kernels/common/modes.h"
#include "strew/kernels/gpu/exact/proved_piece.h"
#include "strew/kernels/gpu/segmented/row_piece.h"
#include "strew/kernels/gpu/segmented/tile_walk.h"
#include "strew/kernels/gpu/segmented/written_slots.h"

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
  struct Carry {
    Estimate sum;
    std::int64_t terms;
  };

  RoundedSegments goal;
  Marks marks;
  WrittenSlots written;

  __device__ static bool wants(Place /*at*/) { return true; }
  __device__ static void merge(Carry& total, const Carry& other) {
    total.sum.merge(other.sum);
    total.terms += other.terms;
  }
  __device__ void finish(Place at, const Carry& total) const {
    if (total.terms == 0) return;
    written.mark(static_cast<Slot>(at.row));
    if (goal.rounding.from_estimate(at, total.sum, total.terms)) return;
    goal.needs_fallback.raise();
    atomic_or(&marks.byte(at), marks.bit(at));
  }
};

// For pieces of adjacent elements. ProvedPiece says what `General` allows.
template <class T, bool General>
struct ProvingSink {
  static constexpr int kThreads = 128;
  static constexpr bool kIsGeneral = General;

  EstimateJoin estimates;
  ByteRows out;
  ByteRows marks;
  Rows<EstimateJoin::Carry> carries;
  bool is_inline;

  template <class Piece>
  class Writer {
    using Sums = ProvedPiece<T, Piece::kElements, General>;

   public:
    __device__ Writer(const ProvingSink& sink, const Piece& piece, std::int64_t batch)
        : sink_(sink),
          out_(sink.out, batch, piece.column(0)),
          marks_(sink.marks, batch, piece.column(0) / Piece::kElements) {}

    __device__ void prefetch(Slot slot) const {
      if (sink_.estimates.goal.rounding.include_self) Piece::prefetch(out_.at<void>(slot));
    }
    __device__ void begin_segment(Slot /*slot*/) { sums_.clear(); }

    template <class Value>
    __device__ void add(Value value, std::uint32_t /*row*/) {
      sums_.add(value);
    }

    __device__ void set_aside() const { aside<Sums, kThreads>(threadIdx.x) = sums_; }
    __device__ void merge_aside(unsigned thread) { sums_.merge(aside<Sums, kThreads>(thread)); }

    __device__ void finish_segment(Slot slot) {
      const EstimateJoin& estimates = sink_.estimates;
      unsigned unproven = 0;
      if (sums_.count() != 0) {
        unproven = sums_.round_into(estimates.goal.rounding, sink_.is_inline, out_.at<void>(slot),
                                    [&] { return place_of(slot); });
        estimates.written.mark(slot);
      }
      if (unproven != 0) estimates.goal.needs_fallback.raise();
      *marks_.at<std::uint8_t>(slot) = unproven;
    }

    __device__ void share_segment(Slot slot, std::int64_t row, const Piece& piece,
                                  std::int64_t batch) const {
      EstimateJoin::Carry* const carries = sink_.carries.row(batch, row) + piece.column(0);
      for (int i = 0; i < Piece::kElements; ++i) carries[i] = {sums_.estimate(i), sums_.count()};
      const std::int64_t lane = piece.column(0) / Piece::kElements;
      if (row % 2 != 0)
        reinterpret_cast<std::uint32_t*>(sink_.estimates.marks.bytes.row(batch, slot))[lane / 4] =
            0;
    }

   private:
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
