// The source for a problem with a Gate. A thread holds its piece of the slot's own row through the
// segment, and compares each gathered row with it. row_sources.h says what a source is.
#pragma once

#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/segmented/row_sources.h"

namespace strew::detail::gpu {

template <class R>
struct GatedRows : GatheredRows<R> {
  static constexpr int kMostElements = Gate::kElements;
  static constexpr int kLeastBlocks = 2;
  Gate gate;

  static GatedRows of(const Problem& problem) {
    return {GatheredRows<R>::of(problem), problem.its_gate()};
  }

  template <class Piece>
  class Reader : public GatheredRows<R>::template Reader<Piece> {
    using Gathered = typename GatheredRows<R>::template Reader<Piece>;

   public:
    struct Loaded : Gathered::Loaded {
      typename Piece::Values factors[Groups::kStep];
    };

    __device__ Reader(const GatedRows& source, const Groups& groups, const Piece& piece,
                      std::int64_t batch)
        : Gathered(source, groups, piece, batch),
          gate_(source.gate),
          first_{batch, 0, piece.column(0)} {}

    [[nodiscard]] __device__ Loaded load(const Groups::Words& rows, std::uint32_t first) const {
      Loaded loaded{Gathered::load(rows, first), {}};
#pragma unroll
      for (int i = 0; i < Groups::kStep; ++i) {
        loaded.factors[i] =
            gate_.factors.data != nullptr
                ? Piece::load(row_of(gate_.factors, loaded.present[i] ? rows.at[i] : 0))
                : Piece::Values::filled(1);
      }
      return loaded;
    }

    [[nodiscard]] __device__ float value(const Loaded& loaded, int update, int i) const {
      return gate_.term(own_.at[i], loaded.values[update].at[i], loaded.factors[update].at[i],
                        loaded.weights[0].at[update]);
    }
    __device__ void prefetch(Slot slot) const { Piece::prefetch(row_of(gate_.own, slot)); }
    __device__ void begin_segment(Slot slot) { own_ = Piece::load(row_of(gate_.own, slot)); }

   private:
    [[nodiscard]] __device__ const float* row_of(const Elements& rows, Slot row) const {
      return &rows.get<float>(first_.in_row(row));
    }

    const Gate& gate_;
    Place first_;
    typename Piece::Values own_ = {};
  };
};

}  // namespace strew::detail::gpu
