#include "strew/ops/message_gradients.h"

#include <cstdint>

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/folds.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/messages.h"
#include "strew/ops/lowering/contraction.h"
#include "strew/ops/scatter.h"

namespace strew {
namespace detail {
namespace {

constexpr const char* kOp = "contract_messages";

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
    const Contraction contraction(exec, forms, heads, wide, options);
    if (side == MessageSide::update) return contraction.sum_into_updates(out, factors);
    contraction.sum_into_rows(exec.output(out, forms.slots.slot_axes()), side, factors);
  });
}

}  // namespace strew
