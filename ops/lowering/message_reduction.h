// Carries out a gather_scatter whose arguments have been checked.
#pragma once

#include <optional>

#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/op_executor.h"
#include "strew/ops/lowering/route.h"
#include "strew/ops/scatter.h"

namespace strew::detail {

// It refers to its options and forms.
class MessageReduction {
 public:
  // Complex tensors have become pairs of reals by now.
  struct Operands {
    View out;
    ConstView src;
    std::optional<ConstView> weights;
    std::optional<ConstView> scales = {};
  };

  // Without `sources`, message e is row e.
  MessageReduction(const Backend& backend, const Operands& operands, const IndexForm& slots,
                   const IndexForm* sources, Reduce reduce, const ScatterOptions& options);

  void run(OpExecutor& exec) const;

  // For a weighted sum that has a fill. It also writes each message's dot product with its slot's
  // row of `own`, in the same pass. If the back end cannot, it does nothing and returns false.
  [[nodiscard]] bool run_with_dots(OpExecutor& exec, const ConstView& own, const View& dots) const;

 private:
  [[nodiscard]] Request request() const;
  [[nodiscard]] Gathering outline() const;
  [[nodiscard]] Gathering prepare(OpExecutor& exec, Route::Sources sources) const;
  [[nodiscard]] Elements factors(OpExecutor& exec, const ConstView& view) const;
  void reduce_stored(OpExecutor& exec, const Gathering& gathering) const;

  Operands operands_;
  const IndexForm& slots_;
  const IndexForm* sources_;
  Reduce reduce_;
  const ScatterOptions& options_;
  Grid source_grid_;
  Route route_;
};

}  // namespace strew::detail
