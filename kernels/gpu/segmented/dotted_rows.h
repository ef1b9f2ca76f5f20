// The source for a problem with Dots. Beside each gathered row, a thread holds its piece of the
// slot's own row, so the dot products cost no more loads than one row for each segment.
// row_sources.h says what a source is.
#pragma once

#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/plans/dot_parts.h"
#include "strew/kernels/gpu/primitives/team_sum.h"
#include "strew/kernels/gpu/segmented/row_sources.h"

namespace strew::detail::gpu {

template <class R>
struct DottedRows : GatheredRows<R> {
  static constexpr int kLeastBlocks = sizeof(typename R::Value) == 4 ? 3 : 2;
  using Acc = typename R::Acc;
  ByteRows own;
  Acc* partial_dots;  // For each part of the row, one for each update, in the order of the groups.
  unsigned part_lanes;

  template <class Piece>
  class Reader : public GatheredRows<R>::template Reader<Piece> {
    using Gathered = typename GatheredRows<R>::template Reader<Piece>;
    using StepDots = Pack<Acc, Groups::kStep>;

   public:
    __device__ Reader(const DottedRows& source, const Groups& groups, const Piece& piece,
                      std::int64_t batch)
        : Gathered(source, groups, piece, batch),
          source_(source),
          rows_(source.own, batch, piece.column(0)),
          to_(source.partial_dots +
              piece.column(0) / (Piece::kElements * source.part_lanes) * groups.count) {}

    __device__ Acc value(const typename Gathered::Loaded& loaded, int update, int i) {
      dots_.at[update] += Acc(loaded.values[update].at[i]) * Acc(own_.at[i]);
      return Gathered::value(loaded, update, i);
    }
    __device__ void prefetch(Slot slot) const { Piece::prefetch(row_of(slot)); }
    __device__ void begin_segment(Slot slot) { own_ = Piece::load(row_of(slot)); }

    __device__ void end_step(std::uint32_t first) {
      sum_across_team(dots_, source_.part_lanes);
      if ((threadIdx.x & (source_.part_lanes - 1)) == 0)
        *reinterpret_cast<StepDots*>(to_ + first) = dots_;
      dots_ = {};
    }

   private:
    [[nodiscard]] __device__ auto row_of(Slot slot) const {
      return rows_.at<const typename R::Value>(slot);
    }

    const DottedRows& source_;
    Column rows_;
    Acc* to_;
    typename Piece::Values own_ = {};
    StepDots dots_ = {};
  };
};

// Adds up each head's parts, and puts the dots back in the caller's order.
void join_dots(Queue& queue, const Problem& problem, const Groups& groups, DotParts parts,
               const void* partial_dots);

}  // namespace strew::detail::gpu
