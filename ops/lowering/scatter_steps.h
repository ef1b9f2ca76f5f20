// A scatter whose arguments are checked, lowered once and then run as steps of an op.
#pragma once

#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/op_executor.h"
#include "strew/ops/lowering/route.h"
#include "strew/ops/scatter.h"

namespace strew::detail {

class ScatterSteps {
 public:
  // The options must outlive it.
  ScatterSteps(const Context& context, const IndexForm& form, const View& out, const ConstView& src,
               Reduce reduce, const ScatterOptions& options);

  void run(OpExecutor& exec) const { run(exec, form_); }

  // For an index that an earlier step writes to scratch memory.
  void run_with_index(OpExecutor& exec, const void* entries) const {
    run(exec, form_.moved_to(entries));
  }

 private:
  void run(OpExecutor& exec, const IndexForm& form) const;

  const ScatterOptions& options_;
  View out_;
  ConstView src_;
  Route route_;
  IndexForm form_;
};

}  // namespace strew::detail
