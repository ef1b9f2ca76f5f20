#include "strew/ops/gather.h"

#include <optional>

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/lowering/operands.h"

namespace strew {
Status gather(const Context& context, const View& out, const Index& index, const ConstView& src,
              const GatherOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "gather";
  const ConstView out_view = out;
  const ConstView entries = entries_of(index);
  const Argument out_argument{"out", out_view};
  const Argument src_argument{"src", src};
  Status status = check_arguments(kOp, context, {out_argument}, {{"index", entries}, src_argument});
  if (!status.ok()) return status;
  if (out.dtype != src.dtype)
    return invalid(kOp, out_argument, " and ", src_argument, " differ in dtype");
  IndexForm form;
  status =
      form.analyse(kOp, context, index, src_argument, out_argument, {options.dim, options.bounds});
  if (!status.ok()) return status;

  const View target = as_reals(out);
  const ConstView source = as_reals(src);
  // With no output there is no copy to check the index, so a step of its own does.
  const bool has_output = element_count(out) != 0;
  if (has_output && !form.has_bytes()) {
    std::optional<IndexForm> kept = form.by_batch(source, target);
    if (!kept) kept = form.by_element(source, target);
    if (kept) form = *kept;
  }
  return execute(context, kOp, [&](OpExecutor& exec) {
    const Placement placement = has_output ? form.as_given(exec) : form.resolve(exec);
    const Grid grid = grid_of(target, form.update_axes());
    if (!options.out_is_new) check_index_first(exec, placement, grid);
    const Elements to = exec.output(target, form.update_axes());
    take_rows(exec, grid,
              {lookup_for(kOp, placement, grid), to, exec.input(source, form.slot_axes()),
               size_of(to.dtype)});
  });
}

}  // namespace strew
