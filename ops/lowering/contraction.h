// Carries out the contractions of ops/message_gradients.h that are not a gather_scatter.
#pragma once

#include <cstdint>
#include <optional>

#include "strew/ops/internal/messages.h"
#include "strew/ops/internal/op_executor.h"
#include "strew/ops/message_gradients.h"

namespace strew::detail {

// The winners, or the terms of a leaky ReLU.
MessageFactors gates_of(const ContractOptions& options);

// Resolves both indices, for any number of contractions. It refers to its forms and options.
class Contraction {
 public:
  // The products are in `wide`.
  Contraction(OpExecutor& exec, const MessageForms& forms, std::int64_t heads, DType wide,
              const ContractOptions& options);

  // For the slots or the sources. `to` is of the wide dtype.
  void sum_into_rows(const Elements& to, MessageSide side, const MessageFactors& factors) const;

  void sum_into_updates(const View& out, const MessageFactors& factors) const;

 private:
  [[nodiscard]] bool sum_through_gate(const Elements& to, MessageSide side,
                                      const MessageFactors& factors) const;
  [[nodiscard]] MessageProducts products_of(const MessageFactors& factors) const;
  [[nodiscard]] Elements vectors_of(const std::optional<ConstView>& tensor) const;

  OpExecutor& exec_;
  const MessageForms& forms_;
  const ContractOptions& options_;
  ScatterOptions sum_;
  Grid grid_;
  RowAxes axes_;
  std::int64_t heads_;
  DType wide_;
  Placement to_slots_;
  Placement to_sources_;
};

}  // namespace strew::detail
