// The sink that combines each result into the output as it stands, and so needs no carries: spans
// that share a slot use atomics. tile_walk.h says what a sink is.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/kernels/common/evicted_sums.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/segmented/row_piece.h"
#include "strew/kernels/gpu/segmented/tile_walk.h"

namespace strew::detail::gpu {

// A narrow float would be rounded at each atomic, and a product has no atomic instruction.
template <class R>
inline constexpr bool has_atomic_sink =
    accumulates_in_place<R> && !std::is_same_v<typename R::Combine, op::Mul>;

template <class R>
struct AtomicSink {
  using Acc = typename R::Acc;
  static constexpr bool kHasCarries = false;
  static constexpr bool kEvicts = is_f32_sum<R>;
  static constexpr bool kIsLight = true;

  ByteRows out;
  Slot slot_mask = ~Slot{0};  // With any other mask, a slot may have several segments.
  EvictedSums evicted = {};

  template <class Piece>
  class Writer {
    using Accs = Pack<Acc, Piece::kElements>;

   public:
    __device__ Writer(const AtomicSink& sink, const Piece& piece, std::int64_t batch)
        : sink_(sink), piece_(piece), out_(sink.out, batch, piece.column(0)) {}

    __device__ void prefetch(Slot slot) const { piece_.prefetch(row_of(slot)); }
    __device__ void begin_segment(Slot /*slot*/) { accs_ = Accs::filled(fresh(R::kIdentity)); }

    template <class Value>
    __device__ void add(Value value, std::uint32_t /*row*/ = 0) {
      for (int i = 0; i < Piece::kElements; ++i) accs_.at[i] = combine<R>(accs_.at[i], value(i));
    }

    __device__ void set_aside() const { aside<Accs>(threadIdx.x) = accs_; }
    __device__ void merge_aside(unsigned thread) {
      add([other = aside<Accs>(thread)](int i) { return other.at[i]; });
    }

    __device__ void finish_segment(Slot slot) const {
      Acc* const first = row_of(slot);
      // Where the device has a vector atomic, using it avoids waiting for the old values.
      if constexpr (Piece::kAdjacent) {
        if (apply_if_native(typename R::Combine{}, reinterpret_cast<Accs*>(first), accs_)) return;
      }
      if (sink_.slot_mask != ~Slot{0}) return piece_.share(typename R::Combine{}, first, accs_);
      piece_.update(first, [&](Acc old, int i) { return combine<R>(old, accs_.at[i]); });
    }

    __device__ void share_segment(Slot slot, std::int64_t row, const Piece& piece,
                                  std::int64_t /*batch*/) const {
      Acc* const first = row_of(slot);
      piece.share(typename R::Combine{}, first, accs_);
      if constexpr (kEvicts) {
        EvictionDraws draws(2 * thread_number() + row % 2);
        sink_.evicted.template maybe_evict<Piece::kElements>(
            draws, [&](int i) { return first + (piece.column(i) - piece.column(0)); });
      }
    }

   private:
    [[nodiscard]] __device__ Acc* row_of(Slot key) const {
      return out_.at<Acc>(key & sink_.slot_mask);
    }

    const AtomicSink& sink_;
    Piece piece_;
    Column out_;
    Accs accs_;
  };
};

}  // namespace strew::detail::gpu
