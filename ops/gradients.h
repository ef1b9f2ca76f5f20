// The gradients of the scatters and statistics, each in a few fused passes. `gradient` is that of
// the op's result, and `of_src` has the shape of its `src`. All the tensors hold real floats.
#pragma once

#include <cstdint>
#include <optional>

#include "strew/kernels/types/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/index.h"
#include "strew/ops/statistics.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew {

struct ScatterGradients {
  View of_src;
  std::optional<View> of_out = {};  // Of the old values, if the scatter accumulated into some.
};

// What a scatter read and wrote. A minimum or maximum needs them all, but `old` only if the old
// values took part. A product needs the same without `result`. A sum or mean needs only `src`, and
// only if it skipped NaNs.
struct ScatterTensors {
  std::optional<ConstView> src = {};
  std::optional<ConstView> result = {};
  std::optional<ConstView> old = {};
};

struct ScatterGradientOptions {
  int dim = 0;
  Bounds bounds = Bounds::error;
  bool include_self = true;  // Whether the old values took part, which with a fill they did not.
  Nan nan = Nan::propagate;
  bool exact = false;  // Ties are then counted exactly, even where there are over 2^24.
};

// For any reduction but assign. Values that tie for an extreme share its gradient evenly.
Status scatter_gradients(const Context& context, const ScatterGradients& out,
                         const ConstView& gradient, const Index& index, Reduce reduce,
                         const ScatterTensors& forward = {},
                         const ScatterGradientOptions& options = {});

// These take the options that the statistic had. A softmax's gradient needs only its result.
Status scatter_softmax_gradient(const Context& context, const View& of_src,
                                const ConstView& gradient, const Index& index,
                                const ConstView& result, std::int64_t slots,
                                const StatisticOptions& options = {});

Status scatter_logsumexp_gradient(const Context& context, const View& of_src,
                                  const ConstView& gradient, const Index& index,
                                  const ConstView& src, const StatisticOptions& options = {});

Status scatter_var_gradient(const Context& context, const View& of_src, const ConstView& gradient,
                            const Index& index, const ConstView& src,
                            const StatisticOptions& options = {});

}  // namespace strew
