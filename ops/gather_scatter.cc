#include <cstdint>
#include <optional>

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/messages.h"
#include "strew/ops/internal/reduction_checks.h"
#include "strew/ops/lowering/message_reduction.h"
#include "strew/ops/scatter.h"

namespace strew {
namespace detail {
namespace {

constexpr const char* kOp = "gather_scatter";

Status check_scales(const Argument& scales, const Argument& src, Grid source,
                    const std::optional<ConstView>& weights) {
  const ConstView& view = scales.view;
  if (!is_real_float(view.dtype) || !is_real_float(src.view.dtype))
    return invalid(kOp, scales, " must be floats, and so must the ", src, " that they scale");
  const std::int64_t blocks = view.rank == 2 ? view.shape[1] : 1;
  if (view.rank < 1 || view.rank > 2 || view.shape[0] != source.rows || blocks == 0 ||
      source.width % blocks != 0) {
    return invalid(kOp, scales, " must be [", source.rows, "] or [", source.rows,
                   ", blocks], where the blocks divide the ", source.width,
                   " elements in a row of ", src);
  }
  const std::int64_t heads = weights ? grid_of(*weights, {0, 1}).width : 1;
  if (heads == 1 || blocks == 1 || heads == blocks) return {};
  return invalid(kOp, scales, " must have one block, or one for each of the weights' ", heads,
                 " heads");
}

}  // namespace
}  // namespace detail

Status gather_scatter(const Context& context, const View& out, const Index& index,
                      const ConstView& src, const Messages& messages, Reduce reduce,
                      const ScatterOptions& options) {
  using namespace detail;
  const ConstView out_view = out;
  const ConstView entries = entries_of(index);
  const ConstView src_index =
      messages.src_index ? entries_of(*messages.src_index) : or_empty<ConstView>({});
  const ConstView weights = or_empty(messages.weights);
  const ConstView scales = or_empty(messages.scales);
  const Argument out_argument{"out", out_view};
  const Argument src_argument{"src", src};
  const ConstView fallbacks = or_empty(options.fallbacks);
  Status status = check_arguments(kOp, context, {out_argument, {"fallbacks", fallbacks}},
                                  {{"index", entries},
                                   src_argument,
                                   {"src_index", src_index},
                                   {"weights", weights},
                                   {"scales", scales}});
  if (status.ok()) status = check_reduction(kOp, out_argument, src_argument, reduce, options);
  if (!status.ok()) return status;
  if (reduce == Reduce::mul || reduce == Reduce::assign || options.nan == Nan::skip ||
      options.positions) {
    return error(Status::Code::unimplemented, kOp,
                 "it has no mul, assign, positions or skipping of NaN");
  }

  MessageForms forms;
  status = forms.analyse(kOp, context, index, out_argument,
                         messages.src_index ? &*messages.src_index : nullptr, src_argument,
                         messages.weights, {options.dim, options.bounds, options.sorted});
  if (status.ok() && messages.scales) {
    status = check_scales({"scales", scales}, src_argument, grid_of(src, forms.slots.update_axes()),
                          messages.weights);
  }
  if (!status.ok()) return status;

  const MessageReduction reduction(
      ContextAccess::backend(context),
      {as_reals(out), as_reals(src), messages.weights, messages.scales}, forms.slots,
      messages.src_index ? &forms.sources : nullptr, reduce, options);
  return execute(context, kOp, [&](OpExecutor& exec) { reduction.run(exec); });
}

}  // namespace strew
