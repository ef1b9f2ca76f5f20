// Exact sums that are not yet rounded, for data that comes in chunks or lies on several machines.
// However the terms are split and merged, they round to the bits of one exact call over them all.
//
// Partial sums are an i64 tensor of yours, with the output's shape and one more axis of
// partial_words(). A tensor of zeros is an empty sum. Adding two tensors merges them, so an
// all-reduce merges them too. Each element holds up to 2^34 terms, all of one float dtype.
#pragma once

#include "strew/kernels/types/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/index.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew {

// Zero for a dtype that is not a real float.
int partial_words(DType terms);

struct PartialAddOptions {
  int dim = 0;
  Bounds bounds = Bounds::error;
  Strategy strategy = Strategy::automatic;  // Or direct, privatized or partitioned.
};

// sums[index[e], ...] += src[e, ...], for any form of index.
Status partial_add(const Context& context, const View& sums, const Index& index,
                   const ConstView& src, const PartialAddOptions& options = {});

// sums += other, after checking both.
Status partial_merge(const Context& context, const View& sums, const ConstView& other, DType terms);

struct PartialRoundOptions {
  Reduce reduce = Reduce::sum;  // Or mean.
  bool saturate = false;
  double fill = 0;  // What an element with no terms holds.
};

// Writes each sum, rounded once, to an output of any float dtype.
Status partial_round(const Context& context, const View& out, const ConstView& sums, DType terms,
                     const PartialRoundOptions& options = {});

}  // namespace strew
