// Atomic updates in place, each of which gives back the value that it replaced.
#pragma once

#include <optional>

#include "strew/kernels/types/fetch_op.h"
#include "strew/kernels/types/policies.h"
#include "strew/ops/context.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew {

struct FetchOptions {
  Bounds bounds = Bounds::error;
  std::optional<ConstView> expected = std::nullopt;  // For compare_exchange, like the operands.
};

// before[e] = atomic_fetch_OP(&array[coordinates[e, 0], coordinates[e, 1], ...], operands[e]), in
// any order, or zero where the update is dropped. A zero divisor or an over-wide shift is reported
// as a bad index is.
Status fetch(const Context& context, const View& before, const View& array,
             const ConstView& coordinates, const ConstView& operands, FetchOp op,
             const FetchOptions& options = {});

// The same on one element in host memory, with acquire and release order. Each pointer is to a
// value of `dtype`, and `expected` is read only by compare_exchange.
Status fetch_element(void* before, void* element, DType dtype, const void* operand, FetchOp op,
                     const void* expected = nullptr);

}  // namespace strew
