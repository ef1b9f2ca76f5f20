#pragma once

#include "strew/kernels/types/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/index.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew {

struct GatherOptions {
  int dim = 0;
  Bounds bounds = Bounds::error;
  // Nothing in `out` is worth keeping, so a bad index may leave it partly written. That saves the
  // CPU a pass over the index.
  bool out_is_new = false;
};

// The gradient of a sum: out[e, ...] = src[index[e], ...], or zero where the index is dropped.
Status gather(const Context& context, const View& out, const Index& index, const ConstView& src,
              const GatherOptions& options = {});

}  // namespace strew
