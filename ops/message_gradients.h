// The derivatives of gather_scatter, to any order. Each is a partial derivative of
//
//   the sum over e and f of  by_slot[index[e], f] * by_source[src_index[e], f] * by_update[e, head]
//
// by one of the three tensors, which is the product of the other two, summed into its shape.
#pragma once

#include <cstdint>
#include <optional>

#include "strew/kernels/types/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/gradients.h"
#include "strew/ops/index.h"
#include "strew/ops/scatter.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew {

// Floats with the shapes of gather_scatter's `out`, `src` and weights. Any may be absent.
struct MessageFactors {
  std::optional<ConstView> by_slot = {};
  std::optional<ConstView> by_source = {};
  std::optional<ConstView> by_update = {};
};

enum class MessageSide : std::uint8_t { slot, source, update };

// leaky_relu(by_slot[index[e]] + by_source[src_index[e]]), as in GATv2's attention.
struct LeakyRelu {
  ConstView by_slot;
  ConstView by_source;
  double slope;
  bool takes_value = false;  // The factor is then the function itself, and not its derivative.
};

struct ContractOptions {
  int dim = 0;
  Bounds bounds = Bounds::error;
  bool exact = false;  // As for a scatter. The sums for updates always have a fixed order.
  // The result, source and any weights of a gather_scatter that took a minimum or maximum. If they
  // are given, a message counts only in the columns where it ties with the result.
  MessageFactors winners_of = {};
  // In place of winners: each column of a message is multiplied by this function's derivative.
  std::optional<LeakyRelu> rectified_by = {};
};

// Writes `out`, which stands for the factor on one side. That factor must be absent, and any other
// that is absent counts as 1, though the factors, `out` and `winners_of` must show the number of
// slots and of sources between them. It stores at most 16 columns of the messages at a time, or as
// many as fit in 32 MiB.
//
// With winners or a leaky ReLU, an `out` for slots or sources is f64 if their `by_slot` is, and
// else f32.
Status contract_messages(const Context& context, const View& out, MessageSide side,
                         const Index& index, const Index& src_index, const MessageFactors& factors,
                         const ContractOptions& options = {});

struct MessageGradients {
  View of_src;
  std::optional<View> of_weights = {};
  std::optional<View> of_out = {};  // Of the old values, if the reduction accumulated into some.
};

// The first derivatives of a gather_scatter that had no scales, in one call. The arguments are as
// for scatter_gradients, and `of_weights` needs the forward pass's `src`. For a sum or mean, a GPU
// finds both gradients in one pass over the rows.
Status gather_scatter_gradients(const Context& context, const MessageGradients& out,
                                const ConstView& gradient, const Index& index,
                                const Messages& messages, Reduce reduce = Reduce::sum,
                                const ScatterTensors& forward = {},
                                const ScatterGradientOptions& options = {});

}  // namespace strew
