// Scatter reductions. With dim = 0, for each position e of a 1-D index:
//
//   out[index[e], ...] = reduce(out[index[e], ...], src[e, ...])
//
// `out` and `src` have one dtype, and one shape but for `dim`, along which `src` is as long as the
// index. The values in `out` take part, and slots that receive nothing keep their bits. Floats
// narrower than f32 accumulate in f32, and are rounded once.
#pragma once

#include "strew/kernels/common/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew {

struct ScatterOptions {
  int dim = 0;  // Negative counts from the last axis.
  Bounds bounds = Bounds::error;
  // Says that the index never descends. If it does, the op gives the right result or an error.
  bool sorted = false;
  Strategy strategy = Strategy::automatic;
  Strategy* chosen = nullptr;  // If set, receives the strategy that runs.
};

Status scatter_add(const Context& context, const View& out, const ConstView& index,
                   const ConstView& src, const ScatterOptions& options = {});

// In both, NaN wins and -0 is below +0.
Status scatter_max(const Context& context, const View& out, const ConstView& index,
                   const ConstView& src, const ScatterOptions& options = {});
Status scatter_min(const Context& context, const View& out, const ConstView& index,
                   const ConstView& src, const ScatterOptions& options = {});

}  // namespace strew
