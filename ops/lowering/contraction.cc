#include "strew/ops/lowering/contraction.h"

#include <algorithm>
#include <cstdint>

#include "strew/ops/lowering/exact_sum.h"
#include "strew/ops/lowering/operands.h"
#include "strew/ops/lowering/reduction.h"
#include "strew/ops/lowering/route.h"

namespace strew::detail {
namespace {

constexpr RowAxes kWeightAxes{0, 1};

// Each range of columns takes several launches or passes, so a small problem has only one.
std::int64_t columns_at_once(Grid messages, DType wide) {
  constexpr std::int64_t kLeast = 16;
  constexpr std::int64_t kMostBytes = 32 << 20;
  const auto column_bytes = std::max<std::int64_t>(messages.batches * messages.rows, 1) *
                            static_cast<std::int64_t>(size_of(wide));
  return std::max(kMostBytes / column_bytes / kLeast * kLeast, kLeast);
}

template <class Steps>
void in_packs(DType wide, const MessageProducts& products, Steps steps) {
  const std::int64_t width = products.head_width;
  bool aligned = true;
  for (const MessageTensors& tensors : {products.factors, products.gates})
    aligned &= tensors.by_slot.holds_packs(4, width) && tensors.by_source.holds_packs(4, width);
  visit_packs(wide, aligned, steps);
}

// A Gate has one array of weights, and does not round the messages that it compares.
bool suits_gate(const MessageFactors& factors, const ContractOptions& options) {
  if (options.rectified_by) return !options.rectified_by->takes_value;
  const auto& [best, source, weights] = options.winners_of;
  if (!best || !weights) return best.has_value();
  return best->dtype == DType::f32 &&
         (!factors.by_update ||
          (factors.by_update->data == weights->data && factors.by_update->dtype == weights->dtype &&
           same_layout(*factors.by_update, *weights)));
}

}  // namespace

MessageFactors gates_of(const ContractOptions& options) {
  const std::optional<LeakyRelu>& relu = options.rectified_by;
  return relu ? MessageFactors{relu->by_slot, relu->by_source} : options.winners_of;
}

Contraction::Contraction(OpExecutor& exec, const MessageForms& forms, std::int64_t heads,
                         DType wide, const ContractOptions& options)
    : exec_(exec),
      forms_(forms),
      options_(options),
      grid_(forms.slots.update_grid()),
      axes_(forms.slots.slot_axes()),
      heads_(heads),
      wide_(wide),
      to_slots_(forms.slots.resolve(exec)),
      to_sources_(forms.sources.resolve(exec)) {
  sum_.fill = 0;
  sum_.exact = options.exact;
}

// Without a gate, the products are stored a few columns at a time. So each element is one whole
// sum, which `exact` can round.
void Contraction::sum_into_rows(const Elements& to, MessageSide side,
                                const MessageFactors& factors) const {
  // A gate needs a sort, whose launches take longer than storing this many products.
  constexpr std::int64_t kFewProducts = 1 << 20;
  if (grid_.size() > kFewProducts && sum_through_gate(to, side, factors)) return;

  const std::int64_t columns = columns_at_once(grid_, wide_);
  const bool is_whole = columns >= grid_.width;
  const IndexForm& form = side == MessageSide::slot ? forms_.slots : forms_.sources;
  const Request request{wide_, wide_, Reduce::sum, sum_};
  const Route route = is_whole ? lower(request, exec_.backend(), form) : lower(request);
  Placement placement = side == MessageSide::slot ? to_slots_ : to_sources_;
  if (route.index == Route::IndexUse::bags) placement = form.as_bags(exec_);
  if (!is_whole) placement = exec_.group(placement, /*stable=*/false);
  const MessageProducts products = products_of(factors);
  for (std::int64_t first = 0; first < grid_.width; first += columns) {
    exec_.temporarily([&] {
      const Grid grid{grid_.batches, grid_.rows, std::min(columns, grid_.width - first)};
      const Elements terms = exec_.scratch(wide_, grid);
      in_packs(wide_, products, [&](auto zero, auto count) {
        exec_.for_each(
            {grid.batches, grid.rows, grid.width / count},
            WriteProducts<decltype(zero), decltype(count)::value>{products, terms, first});
      });
      reduce_rows(exec_, route, {sum_, placement, to.from_column(first), terms, grid});
    });
  }
}

void Contraction::sum_into_updates(const View& out, const MessageFactors& factors) const {
  const Elements to = exec_.output(out, kWeightAxes);
  const MessageProducts products = products_of(factors);
  in_packs(wide_, products, [&](auto zero, auto count) {
    exec_.for_each({1, grid_.rows, heads_}, SumProducts<decltype(zero), decltype(count)::value>{
                                                products, to, grid_.batches});
  });
}

// One reduction that stores nothing. If the back end declines it, this returns false.
bool Contraction::sum_through_gate(const Elements& to, MessageSide side,
                                   const MessageFactors& factors) const {
  if (wide_ != DType::f32 || !suits_gate(factors, options_)) return false;
  const bool to_slots = side == MessageSide::slot;
  const MessageFactors gates = gates_of(options_);
  const std::optional<ConstView>& weights = factors.by_update ? factors.by_update : gates.by_update;
  const Placement& far = to_slots ? to_sources_ : to_slots_;
  Gathering gathering{far.slots, weights ? grid_.width / heads_ : grid_.width, /*has_rows=*/true,
                      far.line(), weights ? heads_ : 0};
  Gate gate{to_slots ? Gate::own_is_best : Gate::gathered_is_best, factors.by_update.has_value(),
            gates.by_update.has_value()};
  if (options_.rectified_by) {
    gate.kind = Gate::rectifier;
    gate.slope = static_cast<float>(options_.rectified_by->slope);
  }
  const auto problem_of = [&](const Elements& gathered) {
    Problem problem = folding_problem(exec_.op(), Fold::sum, to_slots ? to_slots_ : to_sources_,
                                      grid_.batches, grid_.width, to, gathered);
    problem.source = gathering;
    problem.epilogue = epilogue_for({wide_, wide_, Reduce::sum, sum_});
    problem.gate = gate;
    return problem;
  };
  const Problem asked = problem_of({});
  if (asked.is_empty() || exec_.backend().select(asked, Strategy::automatic).declines_shortcut)
    return false;

  exec_.temporarily([&] {
    if (weights) {
      const Elements packed = exec_.input(exec_.packed_input(*weights), kWeightAxes);
      gathering.weights = converted(exec_, packed, {1, grid_.rows, heads_}, wide_).data;
    }
    gate.own = vectors_of(to_slots ? gates.by_slot : gates.by_source);
    gate.factors = vectors_of(to_slots ? factors.by_source : factors.by_slot);
    const Problem problem = problem_of(vectors_of(to_slots ? gates.by_source : gates.by_slot));
    sum_.exact ? sum_exactly(exec_, problem, {to, {}, false, false, false}, sum_)
               : exec_.reduce(problem);
  });
  return true;
}

MessageProducts Contraction::products_of(const MessageFactors& factors) const {
  const auto rows = [&](const std::optional<ConstView>& tensor, RowAxes axes) {
    return tensor ? exec_.input(*tensor, axes) : Elements{};
  };
  const auto rows_of = [&](const MessageFactors& tensors) {
    return MessageTensors{rows(tensors.by_slot, axes_), rows(tensors.by_source, axes_),
                          rows(tensors.by_update, kWeightAxes)};
  };
  const std::optional<LeakyRelu>& relu = options_.rectified_by;
  return {to_slots_.line(),
          to_sources_.line(),
          to_slots_.slots,
          to_sources_.slots,
          heads_ == 0 ? 0 : grid_.width / heads_,
          rows_of(factors),
          rows_of(gates_of(options_)),
          relu.has_value(),
          relu ? relu->slope : 0,
          relu && relu->takes_value};
}

// Rows as a Gate needs them. They are one for each slot or source, so a copy costs little.
Elements Contraction::vectors_of(const std::optional<ConstView>& tensor) const {
  if (!tensor) return {};
  const Elements rows = exec_.input(*tensor, axes_);
  if (rows.dtype == wide_ && rows.holds_packs(Gate::kElements, grid_.width)) return rows;
  const Grid grid = grid_of(*tensor, axes_);
  const Elements copy = exec_.scratch(wide_, grid);
  exec_.convert(copy, rows, grid);
  return copy;
}

}  // namespace strew::detail
