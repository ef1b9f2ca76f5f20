// Statistics of the floats that go to each slot. They only write `out`, store nothing for each
// element of `src`, and are stable: each works on distances from the slot's maximum or mean.
#pragma once

#include <cstdint>

#include "strew/kernels/types/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/index.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew {

struct StatisticOptions {
  int dim = 0;
  Bounds bounds = Bounds::error;
  bool sorted = false;
  double fill = 0;        // For logsumexp and variance: what an empty slot holds.
  double correction = 0;  // For variance: the divisor is the count less this, as with NumPy's ddof.
  bool logarithm = false;    // For softmax: gives log-softmax.
  bool exact = false;        // Fixes the order of evaluation, so that results repeat on a device.
  Nan nan = Nan::propagate;  // For variance. Skipping takes a copy of `src` in scratch memory.
};

// `out` has the shape of `src`, and there are `slots` along `dim`. A dropped update gets
// probability 0.
Status scatter_softmax(const Context& context, const View& out, const Index& index,
                       const ConstView& src, std::int64_t slots,
                       const StatisticOptions& options = {});

Status scatter_logsumexp(const Context& context, const View& out, const Index& index,
                         const ConstView& src, const StatisticOptions& options = {});

Status scatter_var(const Context& context, const View& out, const Index& index,
                   const ConstView& src, const StatisticOptions& options = {});

}  // namespace strew
