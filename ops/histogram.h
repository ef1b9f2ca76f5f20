// Counting. Both ops add to `counts`, a 1-D view of i64, so a stream can be counted in pieces.
#pragma once

#include "strew/kernels/common/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew {

// Both ends are counted. A range of no width is widened by 0.5 each way.
struct BinRange {
  double low;
  double high;
};

struct HistogramOptions {
  Strategy strategy = Strategy::automatic;
  Strategy* chosen = nullptr;  // If set, receives the strategy that runs.
};

// Divides `range` into as many even bins as `counts` has, with NumPy's edges. Samples may have any
// shape and dtype; those outside the range, and NaN, are dropped.
Status histogram(const Context& context, const View& counts, const ConstView& samples,
                 BinRange range, const HistogramOptions& options = {});

struct BincountOptions {
  Bounds bounds = Bounds::error;
  Strategy strategy = Strategy::automatic;
  Strategy* chosen = nullptr;  // If set, receives the strategy that runs.
};

// Adds one to counts[index[e]] for each position e of a 1-D index.
Status bincount(const Context& context, const View& counts, const ConstView& index,
                const BincountOptions& options = {});

}  // namespace strew
