#include "strew/ops/histogram.h"

#include <cstdint>
#include <functional>

#include "strew/ops/arguments.h"
#include "strew/ops/bin_edges.h"
#include "strew/ops/errors.h"
#include "strew/ops/execute.h"
#include "strew/ops/layout.h"

namespace strew {
namespace detail {
namespace {

Status check_counting(const char* op, const Context& context, const ConstView& counts,
                      const Argument& input) {
  const Argument out{"counts", counts};
  if (Status status = check_arguments(op, context, out, {input}); !status.ok()) return status;
  if (counts.rank != 1 || counts.dtype != DType::i64) {
    return invalid(op, out, " must be i64, with one axis");
  }
  return check_slots(op, out, 0);
}

Problem counting_problem(const char* op, Staging& staging, const View& counts, std::int64_t updates,
                         const SlotMap& map) {
  const bool usable = counts.shape[0] > 1 && counts.strides[0] > 0;
  const View target = usable ? counts : staging.packed_output(counts);
  return {op,
          /*batches=*/1,
          updates,
          /*width=*/1,
          static_cast<Slot>(counts.shape[0]),
          DType::i64,
          Reduce::sum,
          /*sorted=*/false,
          /*counts=*/true,
          {},
          {target.data, 0, target.strides[0]},
          map};
}

}  // namespace
}  // namespace detail

Status histogram(const Context& context, const View& counts, const ConstView& samples,
                 BinRange range, const HistogramOptions& options) {
  constexpr const char* kOp = "histogram";
  Status status = detail::check_counting(kOp, context, counts, {"samples", samples});
  if (!status.ok()) return status;
  if (counts.shape[0] == 0) return detail::invalid(kOp, "counts must have at least one bin");
  detail::EvenBins bins{};
  status = detail::make_even_bins(kOp, range, static_cast<std::uint32_t>(counts.shape[0]),
                                  samples.dtype, bins);
  if (!status.ok()) return status;

  const auto describe = [&](detail::Staging& staging) {
    // Order does not matter to a count, so any dense layout will do.
    const void* const data =
        detail::is_dense(samples) ? samples.data : staging.packed_input(samples).data;
    return detail::counting_problem(kOp, staging, counts, detail::element_count(samples),
                                    detail::sample_map(data, samples.dtype, bins));
  };
  return detail::execute(context, options.strategy, options.chosen, std::cref(describe));
}

Status bincount(const Context& context, const View& counts, const ConstView& index,
                const BincountOptions& options) {
  constexpr const char* kOp = "bincount";
  const detail::Argument argument{"index", index};
  Status status = detail::check_counting(kOp, context, counts, argument);
  if (status.ok()) status = detail::check_index(kOp, argument, options.bounds);
  if (!status.ok()) return status;

  const auto describe = [&](detail::Staging& staging) {
    return detail::counting_problem(kOp, staging, counts, index.shape[0],
                                    staging.index_map(index, options.bounds));
  };
  return detail::execute(context, options.strategy, options.chosen, std::cref(describe));
}

}  // namespace strew
