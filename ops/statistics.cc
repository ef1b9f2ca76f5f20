#include "strew/ops/statistics.h"

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/folds.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/reduction_checks.h"
#include "strew/ops/lowering/sample.h"

namespace strew {
namespace detail {
namespace {

// `by_slot` has the shape of the slots, which for softmax is not that of `out`.
template <class Steps>
Status compute(const char* op, const Context& context, const View& out, const Index& index,
               const ConstView& src, const ConstView& by_slot, const StatisticOptions& options,
               Steps steps) {
  const ConstView entries = entries_of(index);
  const ConstView out_view = out;
  const Argument out_argument{"out", out_view};
  const Argument src_argument{"src", src};
  Status status = check_arguments(op, context, {out_argument}, {{"index", entries}, src_argument});
  if (status.ok()) status = check_reduction(op, out_argument, src_argument, Reduce::sum, {});
  if (status.ok()) status = check_floats(op, {src_argument});
  if (!status.ok()) return status;
  IndexForm form;
  status = form.analyse(op, context, index, {"out", by_slot}, src_argument,
                        {options.dim, options.bounds, options.sorted});
  if (!status.ok()) return status;
  const Samples samples(ContextAccess::backend(context), form, by_slot, src,
                        accumulator_for(out.dtype, Reduce::sum), options.exact);
  return execute(context, op, [&](OpExecutor& exec) {
    // Only coordinates give the slots other axes than the updates, and a softmax has none.
    const Elements to = exec.output(out, samples.form().slot_axes());
    samples.for_each(exec, [&](const Sample& sample) { steps(exec, sample, sample.part_of(to)); });
  });
}

}  // namespace
}  // namespace detail

Status scatter_softmax(const Context& context, const View& out, const Index& index,
                       const ConstView& src, std::int64_t slots, const StatisticOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "scatter_softmax";
  const ConstView out_view = out;
  ConstView by_slot;
  Status status = check_arguments(kOp, context, {{"out", out_view}}, {{"src", src}});
  if (status.ok()) status = check_nan_policy(kOp, options.nan, /*is_variance=*/false);
  if (status.ok()) status = softmax_slots(kOp, index, {"src", src}, options.dim, slots, by_slot);
  if (status.ok()) status = check_same_shape(kOp, {"out", out_view}, {"src", src});
  if (!status.ok()) return status;

  return compute(kOp, context, out, index, src, by_slot, options,
                 [&](OpExecutor& /*exec*/, const Sample& sample, const Elements& to) {
                   const Exponentials found = sample.exponentials(/*wants_empty=*/false);
                   sample.normalize(to, found, options.logarithm);
                 });
}

Status scatter_logsumexp(const Context& context, const View& out, const Index& index,
                         const ConstView& src, const StatisticOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "scatter_logsumexp";
  if (Status status = check_nan_policy(kOp, options.nan, /*is_variance=*/false); !status.ok())
    return status;
  return compute(kOp, context, out, index, src, out, options,
                 [&](OpExecutor& exec, const Sample& sample, const Elements& to) {
                   const auto [maxima, sums] = sample.exponentials(/*wants_empty=*/true);
                   exec.for_each(sample.slot_grid(),
                                 FinishLogSumExp{to, maxima, sums, options.fill});
                 });
}

Status scatter_var(const Context& context, const View& out, const Index& index,
                   const ConstView& src, const StatisticOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "scatter_var";
  if (Status status = check_nan_policy(kOp, options.nan, /*is_variance=*/true); !status.ok())
    return status;
  return compute(kOp, context, out, index, src, out, options,
                 [&](OpExecutor& exec, const Sample& sample, const Elements& to) {
                   const auto [centres, offsets, counts] = sample.means(options.nan);
                   const Elements squares = sample.sums(Centring::square, centres, options.nan);
                   exec.for_each(sample.slot_grid(),
                                 FinishVariance{to, squares, offsets, counts, options.correction,
                                                options.fill});
                 });
}

}  // namespace strew
