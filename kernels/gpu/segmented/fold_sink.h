// The sink that reduces segments with a reduction R. tile_walk.h says what a sink is.
#pragma once

#include <cstdint>
#include <type_traits>

#include "strew/kernels/common/evicted_sums.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/segmented/row_piece.h"
#include "strew/kernels/gpu/segmented/tile_walk.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail::gpu {

// It is also the Join of its carries.
template <class R>
struct FoldSink {
  using Acc = typename R::Acc;
  using Carry = Acc;
  // A product has no atomic instruction.
  static constexpr bool kTakesRepeats =
      accumulates_in_place<R> && !std::is_same_v<typename R::Combine, op::Mul>;
  static constexpr bool kEvicts = is_f32_sum<R>;
  static constexpr bool kIsLight = true;

  ByteRows out;               // Of R's values or accumulators.
  Rows<Acc> carries;          // If null, spans combine their results in the output, atomically.
  Slot slot_mask = ~Slot{0};  // With any other mask, a slot may have several segments.
  EvictedSums evicted = {};   // For f32 sums that are combined in the output.

  template <class Piece>
  class Writer {
    using Accs = Pack<Acc, Piece::kElements>;

   public:
    __device__ Writer(const FoldSink& sink, const Piece& piece, std::int64_t batch)
        : sink_(sink), piece_(piece), out_(sink.out, batch, piece.column(0)) {}

    __device__ void prefetch(Slot slot) const {
      slot = sink_.slot_of(slot);
      if (Piece::kAdjacent || sink_.is_wide()) {
        piece_.prefetch(out_.at<Acc>(slot));
      } else {
        piece_.prefetch(out_.at<typename R::Value>(slot));
      }
    }
    __device__ void begin_segment(Slot /*slot*/) { accs_ = Accs::filled(fresh(R::kIdentity)); }

    template <class Value>
    __device__ void add(Value value, std::uint32_t /*row*/ = 0) {
      for (int i = 0; i < Piece::kElements; ++i) merge(accs_.at[i], value(i));
    }

    __device__ void set_aside() const { aside<Accs>(threadIdx.x) = accs_; }
    __device__ void merge_aside(unsigned thread) {
      add([other = aside<Accs>(thread)](int i) { return other.at[i]; });
    }

    __device__ void finish_segment(Slot slot) const {
      slot = sink_.slot_of(slot);
      // Where the device has a vector atomic, using it avoids waiting for the old values.
      if constexpr (Piece::kAdjacent && accumulates_in_place<R>) {
        if (apply_if_native(typename R::Combine{}, out_.at<Accs>(slot), accs_)) return;
      }
      if constexpr (kTakesRepeats) {
        if (sink_.slot_mask != ~Slot{0})
          return piece_.share(typename R::Combine{}, out_.at<Acc>(slot), accs_);
      }
      sink_.is_wide() ? finish_as<Acc>(slot) : finish_as<typename R::Value>(slot);
    }

    __device__ void share_segment(Slot slot, std::int64_t row, const Piece& piece,
                                  std::int64_t batch) const {
      if (sink_.carries.data == nullptr) {
        Acc* const first = out_.at<Acc>(sink_.slot_of(slot));
        piece.share(typename R::Combine{}, first, accs_);
        if constexpr (kEvicts) {
          EvictionDraws draws(2 * thread_number() + row % 2);
          sink_.evicted.template maybe_evict<Piece::kElements>(
              draws, [&](int i) { return first + (piece.column(i) - piece.column(0)); });
        }
      } else {
        piece.store(sink_.carries.row(batch, row) + piece.column(0), accs_);
      }
    }

   private:
    template <class Out>
    __device__ void finish_as(Slot slot) const {
      piece_.update(out_.at<Out>(slot), [&](Out old, int i) { return folded(old, accs_.at[i]); });
    }

    const FoldSink& sink_;
    Piece piece_;
    Column out_;
    Accs accs_;
  };

  __device__ static bool wants(Place /*at*/) { return true; }
  __device__ static void merge(Acc& total, Acc other) { total = combine<R>(total, other); }
  __device__ void finish(Place at, Acc total) const {
    const Column column(out, at.batch, at.column);
    const auto fold = [&](auto* element) { *element = folded(*element, total); };
    is_wide() ? fold(column.at<Acc>(at.row)) : fold(column.at<typename R::Value>(at.row));
  }

 private:
  [[nodiscard]] __device__ Slot slot_of(Slot key) const {
    return kTakesRepeats ? key & slot_mask : key;
  }

  [[nodiscard]] __device__ bool is_wide() const {
    return accumulates_in_place<R> || out.element_size == sizeof(Acc);
  }

  template <class Out>
  __device__ static Out folded(Out old, Acc acc) {
    return detail::finish<Reduction<Out, typename R::Combine>>(old, acc);
  }
};

}  // namespace strew::detail::gpu
