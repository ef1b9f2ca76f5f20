// The sink that gives each slot one writer, which applies the epilogue. Spans hand on their partial
// results as carries. tile_walk.h says what a sink is.
#pragma once

#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/segmented/folded_piece.h"
#include "strew/kernels/gpu/segmented/row_piece.h"
#include "strew/kernels/gpu/segmented/tile_walk.h"
#include "strew/kernels/gpu/segmented/written_slots.h"

namespace strew::detail::gpu {

// It is also the Join of its carries.
template <class R>
struct EpilogueSink {
  using Carry = FoldedPiece<R, 1>;
  static constexpr bool kHasCarries = true;
  static constexpr bool kIsLight = false;

  ByteRows out;
  Epilogue epilogue;
  WrittenSlots written;
  Rows<Carry> carries = {};

  template <class Piece>
  class Writer {
    using Folded = FoldedPiece<R, Piece::kElements>;

   public:
    __device__ Writer(const EpilogueSink& sink, const Piece& piece, std::int64_t batch)
        : sink_(sink), piece_(piece), out_(sink.out, batch, piece.column(0)) {}

    __device__ void prefetch(Slot slot) const {
      if (!sink_.epilogue.include_self) return;
      if constexpr (Piece::kAdjacent) {
        piece_.prefetch(out_.at<void>(slot));
      } else {
        visit_output<typename R::Value>(sink_.epilogue.dtype, [&](auto zero) {
          piece_.prefetch(out_.at<decltype(zero)>(slot));
        });
      }
    }
    __device__ void begin_segment(Slot /*slot*/) { folded_.clear(); }

    template <class Value>
    __device__ void add(Value value, std::uint32_t /*row*/) {
      folded_.add(value);
    }

    __device__ void set_aside() const { aside<Folded>(threadIdx.x) = folded_; }
    __device__ void merge_aside(unsigned thread) { folded_.merge(aside<Folded>(thread)); }

    __device__ void finish_segment(Slot slot) {
      if (folded_.count() == 0) return;
      folded_.write(sink_.epilogue, piece_, out_.at<void>(slot));
      sink_.written.mark(slot);
    }

    __device__ void share_segment(Slot /*slot*/, std::int64_t row, const Piece& piece,
                                  std::int64_t batch) const {
      piece.write(sink_.carries.row(batch, row) + piece.column(0),
                  [&](int i) { return Carry{{{folded_.accs.at[i]}}, folded_.count()}; });
    }

   private:
    const EpilogueSink& sink_;
    Piece piece_;
    Column out_;
    Folded folded_;
  };

  __device__ static bool wants(Place /*at*/) { return true; }
  __device__ static void merge(Carry& total, Carry other) { total.merge(other); }
  __device__ void finish(Place at, Carry total) const {
    if (total.count() == 0) return;
    total.write(epilogue, VectorPiece<typename R::Value, 1>(0, 0, 0),
                Column(out, at.batch, at.column).at<void>(at.row));
    written.mark(static_cast<Slot>(at.row));
  }
};

}  // namespace strew::detail::gpu
