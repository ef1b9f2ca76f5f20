#include "strew/ops/gather.h"

#include <cstdint>
#include <optional>

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/index_form.h"

namespace strew {
namespace detail {
namespace {

// Copies rows in the largest pieces that their addresses allow.
void take_rows(OpExecutor& exec, Elements to, Elements from, Grid grid, const Problem& scatter) {
  const IndexMap& map = scatter.index();
  Elements entries{const_cast<void*>(map.data), map.is_64_bit ? DType::i64 : DType::i32, 0, 1, 0};
  if (scatter.is<IndexByBatch>()) entries.batch_stride = grid.rows;
  if (scatter.is<IndexByElement>())
    entries = {entries.data, entries.dtype, grid.rows * grid.width, grid.width};

  auto size = static_cast<std::int64_t>(size_of(to.dtype));
  const auto divides = [&](const Elements& rows) {
    return reinterpret_cast<std::intptr_t>(rows.data) % (2 * size) == 0 &&
           rows.batch_stride % 2 == 0 && rows.row_stride % 2 == 0;
  };
  for (; entries.column_stride == 0 && size < 16 && grid.width % 2 == 0 && divides(to) &&
         divides(from);
       size *= 2) {
    for (std::int64_t* const count :
         {&grid.width, &to.batch_stride, &to.row_stride, &from.batch_stride, &from.row_stride}) {
      *count /= 2;
    }
  }
  exec.for_each(grid, TakeRows{to,
                               from,
                               static_cast<std::size_t>(size),
                               {exec.op(), nullptr, entries, map.bounds},
                               scatter.is<IndexByBatch>() ? scatter.batches_each() : 1,
                               scatter.slots});
}

}  // namespace
}  // namespace detail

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
  if (has_output) {
    std::optional<IndexForm> kept = form.by_batch(source, target);
    if (!kept) kept = form.by_element(source, target);
    if (kept) form = *kept;
  }
  return execute(context, kOp, [&](OpExecutor& exec) {
    const Placement placement = has_output ? form.as_given(exec) : form.resolve(exec);
    const Grid grid = grid_of(target, form.update_axes());
    // A scatter with the same index describes it to the back end, which can then check it.
    const Problem scatter =
        folding_problem(kOp, Fold::sum, placement, grid.batches, grid.width, {}, {});
    if (!options.out_is_new) exec.check_before_writing(scatter);
    const Elements to = exec.output(target, form.update_axes());
    take_rows(exec, to, exec.input(source, form.slot_axes()), grid, scatter);
  });
}

}  // namespace strew
