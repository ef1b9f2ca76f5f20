// A Reducer has a type for a thread's partial result, and finishes one that has a term or more.
#pragma once

#include "strew/atomics/exact_accumulator.h"
#include "strew/kernels/gpu/exact/proved_piece.h"
#include "strew/kernels/gpu/owned/terms.h"
#include "strew/kernels/gpu/segmented/folded_piece.h"

namespace strew::detail::gpu {

template <class R>
struct Folding {
  static constexpr int kBlocksEach = 4;
  template <class Piece>
  using Partial = FoldedPiece<R, Piece::kElements>;

  template <class Piece, class Terms>
  __device__ static void finish(Partial<Piece>& partial, const Epilogue& epilogue, void* out,
                                Place /*first*/, const Terms& /*terms*/, Segment /*segment*/) {
    partial.write(epilogue, Piece(0, 0, 0), out);
  }
};

// The thread that cannot prove a result sums its whole segment again, in digits.
template <class T>
struct Proving {
  static constexpr int kBlocksEach = 3;
  template <class Piece>
  using Partial = ProvedPiece<T, Piece::kElements, /*General=*/true>;

  RoundedSegments goal;

  template <class Piece>
  __device__ void finish(Partial<Piece>& partial, const Epilogue& /*epilogue*/, void* out,
                         Place first, const OwnedTerms<T>& terms, Segment segment) const {
    const unsigned unproven =
        partial.round_into(goal.rounding, /*is_inline=*/true, out, [&] { return first; });
    if (__builtin_expect(unproven != 0, 0)) recompute(unproven, first, terms, segment);
  }

  __device__ __attribute__((noinline)) void recompute(unsigned unproven, Place first,
                                                      const OwnedTerms<T>& terms,
                                                      Segment segment) const {
    if (goal.needs_fallback.flag != nullptr) goal.needs_fallback.raise();
    for (Place at = first; unproven != 0; unproven /= 2, ++at.column) {
      if (unproven % 2 == 0) continue;
      ExactAccumulator<Wide<T>> sum = {};
      terms.template for_each<VectorPiece<T, 1>, 4>(segment, at,
                                                    [&](auto value) { sum.add(value(0)); });
      goal.rounding.from_digits(at, sum.words, full_layout<Wide<T>>());
    }
  }
};

}  // namespace strew::detail::gpu
