#include "strew/ops/message_gradients.h"

#include <algorithm>
#include <cstdint>

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/folds.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/messages.h"
#include "strew/ops/internal/reduction_checks.h"
#include "strew/ops/lowering/message_reduction.h"
#include "strew/ops/lowering/reduction.h"
#include "strew/ops/lowering/route.h"
#include "strew/ops/scatter.h"

namespace strew {
namespace detail {
namespace {

constexpr const char* kOp = "contract_messages";

// Each range of columns takes several launches or passes, so a small problem has only one.
std::int64_t columns_at_once(Grid messages, DType wide) {
  constexpr std::int64_t kLeast = 16;
  constexpr std::int64_t kMostBytes = 32 << 20;
  const auto column_bytes = std::max<std::int64_t>(messages.batches * messages.rows, 1) *
                            static_cast<std::int64_t>(size_of(wide));
  return std::max(kMostBytes / column_bytes / kLeast * kLeast, kLeast);
}

MessageFactors gates_of(const ContractOptions& options) {
  const std::optional<LeakyRelu>& relu = options.rectified_by;
  return relu ? MessageFactors{relu->by_slot, relu->by_source} : options.winners_of;
}

bool has_any(const MessageFactors& factors) {
  return factors.by_slot || factors.by_source || factors.by_update;
}

template <class Factors>
auto& on_side(Factors& factors, MessageSide side) {
  if (side == MessageSide::update) return factors.by_update;
  return side == MessageSide::slot ? factors.by_slot : factors.by_source;
}

// Gives `shapes` one tensor for each side that has any, and checks that the rest agree with it.
Status check_factors(const Context& context, const Argument& out, const MessageFactors& factors,
                     MessageFactors& shapes) {
  constexpr const char* kNames[] = {"by_slot", "by_source", "by_update"};
  for (const MessageSide side : {MessageSide::slot, MessageSide::source, MessageSide::update}) {
    const std::optional<ConstView>& factor = on_side(factors, side);
    if (!factor) continue;
    const Argument argument{kNames[static_cast<int>(side)], *factor};
    if (Status status = check_arguments(kOp, context, {out}, {argument}); !status.ok())
      return status;
    if (Status status = check_floats(kOp, {argument}); !status.ok()) return status;
    std::optional<ConstView>& shape = on_side(shapes, side);
    if (!shape) shape = factor;
    if (Status status = check_same_shape(kOp, argument, {"its like", *shape}); !status.ok())
      return status;
  }
  return {};
}

// One call's tensors, as rows.
class Contraction {
 public:
  Contraction(OpExecutor& exec, const IndexForm& slots, const IndexForm& sources,
              std::int64_t heads, const MessageFactors& factors, const ContractOptions& options)
      : exec_(exec),
        grid_(slots.update_grid()),
        axes_(slots.slot_axes()),
        heads_(heads),
        to_slots_(slots.resolve(exec)),
        to_sources_(sources.resolve(exec)),
        products_{to_slots_.line(),
                  to_sources_.line(),
                  to_slots_.slots,
                  to_sources_.slots,
                  heads == 0 ? 0 : grid_.width / heads,
                  rows_of(factors),
                  rows_of(gates_of(options)),
                  options.rectified_by.has_value(),
                  options.rectified_by ? options.rectified_by->slope : 0} {}

  // It takes a few columns at a time, so that each element is one whole sum, which `exact` can
  // round.
  void sum_into_rows(const View& out, MessageSide side, DType wide, bool exact) const {
    const Placement placement =
        exec_.group(side == MessageSide::slot ? to_slots_ : to_sources_, /*stable=*/false);
    const Elements target = exec_.output(out, axes_);
    ScatterOptions options;
    options.fill = 0;
    options.exact = exact;
    const Route route = lower({target.dtype, wide, Reduce::sum, options});
    const std::int64_t columns = columns_at_once(grid_, wide);
    for (std::int64_t first = 0; first < grid_.width; first += columns) {
      exec_.temporarily([&] {
        const Grid grid{grid_.batches, grid_.rows, std::min(columns, grid_.width - first)};
        const Elements terms = exec_.scratch(wide, grid);
        in_packs(wide, [&](auto zero, auto count) {
          exec_.for_each(
              {grid.batches, grid.rows, grid.width / count},
              WriteProducts<decltype(zero), decltype(count)::value>{products_, terms, first});
        });
        reduce_rows(exec_, route, {options, placement, target.from_column(first), terms, grid});
      });
    }
  }

  void sum_into_updates(const View& out, DType wide) const {
    const Elements target = exec_.output(out, {0, 1});
    in_packs(wide, [&](auto zero, auto count) {
      exec_.for_each({1, grid_.rows, heads_}, SumProducts<decltype(zero), decltype(count)::value>{
                                                  products_, target, grid_.batches});
    });
  }

 private:
  [[nodiscard]] MessageTensors rows_of(const MessageFactors& tensors) const {
    const auto rows = [&](const std::optional<ConstView>& tensor, RowAxes axes) {
      return tensor ? exec_.input(*tensor, axes) : Elements{};
    };
    return {rows(tensors.by_slot, axes_), rows(tensors.by_source, axes_),
            rows(tensors.by_update, {0, 1})};
  }

  template <class Steps>
  void in_packs(DType wide, Steps steps) const {
    const std::int64_t width = products_.head_width;
    bool aligned = true;
    for (const MessageTensors& tensors : {products_.factors, products_.gates})
      aligned &= tensors.by_slot.holds_packs(4, width) && tensors.by_source.holds_packs(4, width);
    visit_packs(wide, aligned, steps);
  }

  OpExecutor& exec_;
  Grid grid_;
  RowAxes axes_;
  std::int64_t heads_;
  Placement to_slots_;
  Placement to_sources_;
  MessageProducts products_;
};

}  // namespace
}  // namespace detail

Status contract_messages(const Context& context, const View& out, MessageSide side,
                         const Index& index, const Index& src_index, const MessageFactors& factors,
                         const ContractOptions& options) {
  using namespace detail;
  if (side > MessageSide::update) return invalid(kOp, "unknown side ", static_cast<int>(side));
  if (on_side(factors, side)) return invalid(kOp, "the factor that out stands for must be absent");
  if (options.rectified_by && has_any(options.winners_of))
    return invalid(kOp, "it takes winners_of or rectified_by, but not both");
  const MessageFactors gates = gates_of(options);
  const bool has_gates = has_any(gates);
  if (has_gates && !(gates.by_slot && gates.by_source))
    return invalid(kOp, "winners_of needs both the result and the source");

  // Without gates, the result for one end is a gather_scatter of the factor at the other end.
  const bool to_slots = side == MessageSide::slot;
  const std::optional<ConstView>& far_end = to_slots ? factors.by_source : factors.by_slot;
  if (side != MessageSide::update && !has_gates && far_end) {
    ScatterOptions sum{options.dim, options.bounds};
    sum.fill = 0;
    sum.exact = options.exact;
    return gather_scatter(context, out, to_slots ? index : src_index, *far_end,
                          {to_slots ? src_index : index, factors.by_update}, Reduce::sum, sum);
  }

  const ConstView out_view = out;
  const ConstView slot_entries = entries_of(index);
  const ConstView source_entries = entries_of(src_index);
  const Argument out_argument{"out", out_view};
  MessageFactors shapes;
  on_side(shapes, side) = out_view;
  Status status = check_arguments(kOp, context, {out_argument},
                                  {{"index", slot_entries}, {"src_index", source_entries}});
  if (status.ok()) status = check_factors(context, out_argument, factors, shapes);
  if (status.ok()) status = check_factors(context, out_argument, gates, shapes);
  if (status.ok()) status = check_floats(kOp, {out_argument});
  if (!status.ok()) return status;
  if (!shapes.by_slot || !shapes.by_source)
    return invalid(kOp, "no tensor shows how many slots and sources there are");

  MessageForms forms;
  status = forms.analyse(kOp, context, index, {"by_slot", *shapes.by_slot}, &src_index,
                         {"by_source", *shapes.by_source}, shapes.by_update,
                         {options.dim, options.bounds});
  if (!status.ok()) return status;

  // Ties are found in the type that the result was computed in.
  const DType wide = accumulator_for(has_gates ? gates.by_slot->dtype : out.dtype, Reduce::sum);
  if (side != MessageSide::update && out.dtype != wide)
    return invalid(kOp, out_argument, " must be ", name_of(wide), ", as the sums are");
  const std::int64_t heads = shapes.by_update ? grid_of(*shapes.by_update, {0, 1}).width : 1;
  return execute(context, kOp, [&](OpExecutor& exec) {
    const Contraction contraction(exec, forms.slots, forms.sources, heads, factors, options);
    if (side == MessageSide::update) return contraction.sum_into_updates(out, wide);
    contraction.sum_into_rows(out, side, wide, options.exact);
  });
}

Status gather_scatter_gradients(const Context& context, const MessageGradients& out,
                                const ConstView& gradient, const Index& index, const ConstView& src,
                                const Messages& messages, const ContractOptions& options) {
  using namespace detail;
  constexpr const char* kBoth = "gather_scatter_gradients";
  if (!messages.weights || messages.scales || has_any(gates_of(options)))
    return invalid(kBoth, "it takes weights, and no scales, winners or ReLU");
  const ConstView& weights = *messages.weights;
  const Index src_index = messages.src_index.value_or(Index::fan_in(1));
  const ConstView slot_entries = entries_of(index);
  const ConstView source_entries = entries_of(src_index);
  const ConstView of_src_view = out.of_src;
  const ConstView of_weights_view = out.of_weights;
  const Argument sums{"of_src", of_src_view};
  const Argument of_weights{"of_weights", of_weights_view};
  const Argument by_slot{"gradient", gradient};
  const Argument by_source{"src", src};
  ScatterOptions sum{options.dim, options.bounds};
  sum.fill = 0;
  sum.exact = options.exact;
  Status status = check_arguments(kBoth, context, {sums, of_weights},
                                  {by_slot,
                                   {"index", slot_entries},
                                   by_source,
                                   {"src_index", source_entries},
                                   {"weights", weights}});
  if (status.ok()) status = check_reduction(kBoth, sums, by_slot, Reduce::sum, sum);
  if (status.ok()) status = check_floats(kBoth, {sums, of_weights, by_source});
  if (!status.ok()) return status;
  if (!same_shape(out.of_src, src) || !same_shape(out.of_weights, weights))
    return invalid(kBoth, sums, " and ", of_weights, " must have the shapes of src and weights");
  MessageForms forms;
  status = forms.analyse(kBoth, context, index, by_slot, &src_index, by_source, weights,
                         {options.dim, options.bounds});
  if (!status.ok()) return status;

  // The gradient of `src` is the same op with its two indices exchanged.
  const MessageReduction transposed(ContextAccess::backend(context),
                                    {out.of_src, gradient, weights}, forms.sources, &forms.slots,
                                    Reduce::sum, sum);
  return execute(context, kBoth, [&](OpExecutor& exec) {
    if (transposed.run_with_dots(exec, src, out.of_weights)) return;
    const Contraction dots(exec, forms.slots, forms.sources, grid_of(weights, {0, 1}).width,
                           {gradient, src}, options);
    dots.sum_into_updates(out.of_weights, accumulator_for(out.of_weights.dtype, Reduce::sum));
    transposed.run(exec);
  });
}

}  // namespace strew
