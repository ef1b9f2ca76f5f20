#include "strew/ops/internal/index_form.h"

#include <algorithm>
#include <utility>

#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/plan_access.h"

namespace strew::detail {

Status normalize_dim(const char* op, const Argument& tensor, int& dim) {
  if (dim < -tensor.view.rank || dim >= tensor.view.rank) {
    return invalid(op, "dim ", dim, " is not an axis of ", tensor);
  }
  if (dim < 0) dim += tensor.view.rank;
  return {};
}

ConstView entries_of(const Index& index) {
  if (index.form() != Index::Form::plan) return index.tensor();
  const Plan& plan = index.plan();
  return view(reinterpret_cast<const std::uint8_t*>(PlanAccess::header(plan)),
              {plan.status().ok() ? PlanAccess::bytes(plan.updates(), plan.slots()) : 0});
}

ResolvedIndex resolved_index(OpExecutor& exec, std::int64_t updates, std::int64_t slots) {
  const DType dtype = ResolvedIndex{nullptr, slots}.is_64_bit() ? DType::i64 : DType::i32;
  return {exec.scratch(dtype, {1, updates, 1}).data, slots};
}

Status IndexForm::analyse(const char* op, const Context& context, const Index& index,
                          const Argument& by_slot, const Argument& by_update,
                          IndexOptions options) {
  index_ = &index;
  options_ = options;
  // Wrapping moves negative indices to the end, so a sorted index may not stay sorted.
  options_.sorted &= options.bounds != Bounds::wrap;
  entries_ = index.tensor();
  slot_shape_ = by_slot.view.shape;
  if (Status status = check_bounds(op, options.bounds); !status.ok()) return status;
  Status status = index.form() == Index::Form::plan ? index.plan().status()
                                                    : check_index(op, {"index", entries_});
  if (!status.ok()) return status;
  status = index.form() == Index::Form::coordinates
               ? analyse_coordinates(op, by_slot, by_update)
               : analyse_along_dim(op, context, by_slot, by_update);
  if (!status.ok()) return status;

  slot_grid_ = grid_of(by_slot.view, slot_axes_);
  update_grid_ = grid_of(by_update.view, update_axes_);
  index_grid_ = kind_ == Kind::elements ? grid_of(entries_, {dim(), dim() + 1})
                                        : Grid{1, update_grid_.rows, 1};
  return check_slots(op, by_slot, slot_grid_.rows);
}

Status IndexForm::analyse_along_dim(const char* op, const Context& context, const Argument& by_slot,
                                    const Argument& by_update) {
  if (Status status = normalize_dim(op, by_update, options_.dim); !status.ok()) return status;
  if (by_slot.view.rank != by_update.view.rank)
    return invalid(op, by_slot, " and ", by_update, " differ in rank");
  for (int axis = 0; axis < by_update.view.rank; ++axis) {
    if (axis != dim() && by_slot.view.shape[axis] != by_update.view.shape[axis]) {
      return invalid(op, by_slot, " and ", by_update, " differ in size along axis ", axis);
    }
  }
  slot_axes_ = update_axes_ = {dim(), dim() + 1};
  const std::int64_t slots = by_slot.view.shape[dim()];
  const std::int64_t updates = by_update.view.shape[dim()];

  if (index_->form() == Index::Form::plan) {
    kind_ = Kind::plan;
    const Plan& plan = index_->plan();
    if (!PlanAccess::is_for(plan, ContextAccess::backend(context)))
      return invalid(op, "the plan was built for another device");
    if (plan.updates() == updates && plan.slots() == slots) return {};
    return invalid(op, "the plan has ", plan.updates(), " updates and ", plan.slots(),
                   " slots, but ", by_update, " and ", by_slot, " have ", updates, " and ", slots);
  }
  if (index_->form() == Index::Form::offsets) {
    kind_ = Kind::offsets;
    if (entries_.rank == 1 && entries_.shape[0] == slots + 1) return {};
    return invalid(op, Argument{"offsets", entries_},
                   " must have one axis, with one entry more than the ", slots, " slots");
  }
  if (index_->form() == Index::Form::fan_in) {
    kind_ = Kind::fan_in;
    const std::int64_t each = index_->updates_each();
    std::int64_t total = 0;
    if (each >= 0 && !__builtin_mul_overflow(each, slots, &total) && total == updates) return {};
    return invalid(op, "a fan-in of ", each, " into the ", slots, " slots of ", by_slot,
                   " does not make the ", updates, " updates of ", by_update);
  }
  if (entries_.rank != 1) return analyse_broadcast(op, by_update);
  if (entries_.shape[0] == updates) return {};
  return invalid(op, Argument{"index", entries_}, " must be as long as ", by_update,
                 " is along axis ", dim());
}

Status IndexForm::analyse_broadcast(const char* op, const Argument& by_update) {
  const ConstView& given = index_->tensor();
  const auto refuse = [&] {
    return invalid(op, Argument{"index", given}, " does not broadcast to ", by_update);
  };
  if (given.rank > by_update.view.rank) return refuse();
  int last = dim();
  bool is_line = true;
  entries_.shape = by_update.view.shape;
  for (int axis = 0; axis < by_update.view.rank; ++axis) {
    const std::int64_t extent = axis < given.rank ? given.shape[axis] : 1;
    if (extent != 1 && extent != entries_.shape[axis]) return refuse();
    if (extent == 1) entries_.strides[axis] = 0;
    if (axis == dim() || (entries_.strides[axis] == 0 && extent != 0)) continue;
    is_line = false;
    last = std::max(last, axis);
  }
  if (is_line) {
    entries_.shape[0] = entries_.shape[dim()];
    entries_.strides[0] = entries_.strides[dim()];
    entries_.rank = 1;
  } else {
    kind_ = Kind::elements;
    entries_.rank = last + 1;
    slot_axes_ = update_axes_ = {0, last + 1};
  }
  return {};
}

Status IndexForm::analyse_coordinates(const char* op, const Argument& by_slot,
                                      const Argument& by_update) {
  const Argument index{"coordinates", entries_};
  if (options_.dim != 0) return invalid(op, "coordinates name the first axes, so dim must be 0");
  const int leading = entries_.rank - 1;
  if (leading < 0 || entries_.shape[leading] > by_slot.view.rank) {
    return invalid(op, "the last axis of ", index, " must have at most one entry for each axis of ",
                   by_slot);
  }
  const auto named = static_cast<int>(entries_.shape[leading]);
  const auto& shape = by_update.view.shape;
  if (by_update.view.rank != leading + by_slot.view.rank - named ||
      !std::equal(shape.begin(), shape.begin() + leading, entries_.shape.begin()) ||
      !std::equal(shape.begin() + leading, shape.begin() + by_update.view.rank,
                  slot_shape_.begin() + named)) {
    return invalid(op, by_update, " must have the axes of ", index, " but the last, then those of ",
                   by_slot, " that it does not name");
  }
  kind_ = Kind::coordinates;
  slot_axes_ = {0, named};
  update_axes_ = {0, leading};
  return {};
}

std::optional<IndexForm> IndexForm::by_element(const ConstView& by_slot,
                                               const ConstView& by_update) const {
  if (kind_ != Kind::elements || !same_shape(entries_, by_update) ||
      !same_layout(entries_, packed_like(entries_, 0))) {
    return std::nullopt;
  }
  return along_dim(Kind::by_element, by_slot, by_update);
}

std::optional<IndexForm> IndexForm::by_batch(const ConstView& by_slot,
                                             const ConstView& by_update) const {
  if (kind_ != Kind::elements || entries_.rank != dim() + 1 || element_count(entries_) == 0 ||
      has_bytes())
    return std::nullopt;
  IndexForm form = along_dim(Kind::by_batch, by_slot, by_update);
  for (int axis = dim() - 1; axis >= 0 && entries_.strides[axis] == 0; --axis)
    form.batches_each_ *= std::exchange(form.entries_.shape[axis], 1);
  return form;
}

std::optional<IndexForm> IndexForm::by_coordinates() const {
  if (kind_ != Kind::coordinates || has_bytes() || !same_layout(entries_, packed_like(entries_, 0)))
    return std::nullopt;
  IndexForm form = *this;
  form.kind_ = Kind::by_coordinates;
  return form;
}

IndexForm IndexForm::along_dim(Kind kind, const ConstView& by_slot,
                               const ConstView& by_update) const {
  IndexForm form = *this;
  form.kind_ = kind;
  form.slot_axes_ = form.update_axes_ = {dim(), dim() + 1};
  form.slot_grid_ = grid_of(by_slot, form.slot_axes_);
  form.update_grid_ = grid_of(by_update, form.update_axes_);
  return form;
}

Placement IndexForm::resolve(OpExecutor& exec, void* memory) const {
  const std::int64_t updates = update_grid_.rows;
  const auto slots = static_cast<Slot>(slot_grid_.rows);
  if (kind_ == Kind::plan) {
    const Plan& plan = index_->plan();
    unsigned* unusable = nullptr;
    if (!PlanAccess::owns_memory(plan)) {
      const auto [version, sizes] = PlanAccess::expected_header(plan);
      unusable = static_cast<unsigned*>(exec.scratch(DType::i32, {1, 1, 1}).data);
      exec.for_each({1, 1, 1},
                    CheckPlan{exec.op(), PlanAccess::header(plan), {version, sizes}, unusable});
    }
    return {ResolvedIndex{PlanAccess::index(plan), slots}.map(), updates, slots,
            Grouped{PlanAccess::groups(plan), unusable}};
  }

  const ResolvedIndex resolved =
      memory != nullptr ? ResolvedIndex{memory, slots} : resolved_index(exec, updates, slots);
  const RowAxes axes = kind_ == Kind::elements
                           ? RowAxes{dim(), dim() + 1}
                           : RowAxes{0, kind_ == Kind::coordinates ? entries_.rank - 1 : 1};
  const AxisIndex index{exec.op(), options_.name, exec.input(entries_, axes), options_.bounds};
  if (kind_ == Kind::offsets) {
    exec.for_each({1, std::max(updates, slot_grid_.rows + 1), 1},
                  ResolveOffsets{exec.op(), index.entries, updates, resolved});
  } else if (kind_ == Kind::fan_in) {
    exec.for_each(index_grid_, ResolveFanIn{index_->updates_each(), resolved});
  } else if (kind_ == Kind::coordinates) {
    ResolveCoordinates kernel{index, slot_axes_.end, {}, resolved};
    std::copy_n(slot_shape_.begin(), kernel.axes, kernel.sizes);
    exec.for_each(index_grid_, kernel);
  } else {
    exec.for_each(index_grid_, ResolveIndex{index, index_grid_,
                                            static_cast<Slot>(slot_shape_[dim()]), resolved});
  }
  return {resolved.map(), updates, slots, is_said_sorted() ? Order{SaidSorted{}} : AnyOrder{}};
}

Placement IndexForm::as_given(OpExecutor& exec) const {
  const bool is_plain_line = kind_ == Kind::line && !has_bytes();
  const bool is_kept =
      kind_ == Kind::by_element || kind_ == Kind::by_batch || kind_ == Kind::by_coordinates;
  if (!is_plain_line && !is_kept) return resolve(exec);
  return placement_by(
      {exec.packed_input(entries_).data, entries_.dtype == DType::i64, options_.bounds});
}

Placement IndexForm::as_bags(OpExecutor& exec) const {
  Placement placement = outline_of_bags();
  std::get<Bags>(placement.map).offsets = {exec.packed_input(entries_).data,
                                           entries_.dtype == DType::i64, Bounds::error};
  return placement;
}

Placement IndexForm::outline() const { return placement_by({}); }

Placement IndexForm::outline_of_bags() const {
  Placement placement = outline();
  placement.map = Bags{index_->updates_each(), {}, /*has_offsets=*/kind_ == Kind::offsets};
  return placement;
}

Placement IndexForm::placement_by(const IndexMap& map) const {
  Placement placement{map, update_grid_.rows, static_cast<Slot>(slot_grid_.rows)};
  if (kind_ == Kind::by_element) placement.map = IndexByElement{map, has_bytes()};
  if (kind_ == Kind::by_batch) placement.map = IndexByBatch{map, batches_each_, batches_each_};
  if (kind_ == Kind::by_coordinates) {
    IndexByCoordinates coordinates{map, slot_axes_.end, {}};
    std::copy_n(slot_shape_.begin(), coordinates.axes, coordinates.sizes);
    placement.map = coordinates;
  }
  if (kind_ == Kind::plan) placement.order = Grouped{};
  if (is_said_sorted()) placement.order = SaidSorted{};
  return placement;
}

}  // namespace strew::detail
