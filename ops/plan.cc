#include "strew/ops/plan.h"

#include <cstdint>

#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/layout.h"
#include "strew/ops/internal/plan_access.h"

namespace strew {
namespace {

constexpr const char* kOp = "Plan";

std::int64_t length_of(const ConstView& view) { return view.rank == 1 ? view.shape[0] : 0; }

// A view that has only a number of rows. It has no elements, so it needs no memory.
ConstView no_columns(std::int64_t rows) {
  return view(static_cast<const float*>(nullptr), {rows, 0});
}

}  // namespace

std::size_t Plan::bytes(std::int64_t updates, std::int64_t slots) {
  return detail::PlanAccess::bytes(updates, slots);
}

Plan::Plan(const Context& context, const ConstView& index, std::int64_t slots,
           const PlanOptions& options)
    : Plan(length_of(index), slots) {
  status_ = build(context, index, options);
}

Plan Plan::from_offsets(const Context& context, const ConstView& offsets, std::int64_t updates,
                        const PlanOptions& options) {
  Plan plan(updates, std::max<std::int64_t>(length_of(offsets) - 1, 0));
  plan.status_ = plan.build(context, Index::offsets(offsets), options);
  return plan;
}

Plan Plan::in_storage(const Context& context, const ConstView& storage, std::int64_t updates,
                      std::int64_t slots) {
  Plan plan(updates, slots);
  plan.status_ = plan.attach(context, storage);
  return plan;
}

Status Plan::attach(const Context& context, const std::optional<ConstView>& storage) {
  if (!context.status().ok()) return context.status();
  const detail::Backend& backend = detail::ContextAccess::backend(context);
  backend_kind_ = static_cast<std::uint8_t>(backend.kind());
  device_number_ = backend.device_number();
  const std::size_t size = bytes(updates_, slots_);
  if (size == 0) {
    return detail::invalid(kOp, "takes 0 to ", detail::kMaxGrouped, " updates and 0 to ",
                           detail::kMaxSlots, " slots, not ", updates_, " and ", slots_);
  }
  if (!storage) {
    memory_ = backend.allocate_shared(size);
    if (memory_) return {};
    return detail::error(Status::Code::out_of_memory, kOp, "could not allocate ", size, " bytes");
  }
  const detail::Argument argument{"storage", *storage};
  if (Status status = detail::check_arguments(kOp, context, {argument}, {}); !status.ok())
    return status;
  if ((storage->dtype != DType::u8 && storage->dtype != DType::i32) ||
      !detail::is_dense(*storage) ||
      detail::element_count(*storage) * size_of(storage->dtype) < size ||
      reinterpret_cast<std::uintptr_t>(storage->data) % 16 != 0) {
    return detail::invalid(kOp, argument, " must be ", size,
                           " bytes or more of adjacent u8 or i32, aligned to 16");
  }
  memory_ = std::shared_ptr<void>(std::shared_ptr<void>(), const_cast<void*>(storage->data));
  return {};
}

Status Plan::build(const Context& context, const Index& index, const PlanOptions& options) {
  const ConstView updates = no_columns(updates_);
  const ConstView slots = no_columns(slots_);
  const ConstView storage = detail::or_empty(options.storage);
  const detail::Argument argument{"index", index.tensor()};
  Status status = detail::check_arguments(kOp, context, {{"storage", storage}}, {argument});
  if (status.ok() && index.tensor().rank != 1)
    status = detail::invalid(kOp, argument, " must have one axis");
  if (status.ok()) status = attach(context, options.storage);
  if (!status.ok()) return status;

  detail::IndexForm form;
  status = form.analyse(kOp, context, index, {"slots", slots}, {"updates", updates},
                        {0, options.bounds});
  if (!status.ok()) return status;
  status = detail::execute(context, kOp, [&](detail::OpExecutor& exec) {
    using detail::PlanAccess;
    const auto set_header = [&](int word, std::uint64_t bits) {
      exec.for_each({1, 1, 1},
                    detail::FillBits{{PlanAccess::header(*this) + word, DType::i64}, bits});
    };
    // A build that stops must not leave the header of an earlier one. On a GPU, a bad index does
    // not stop it: the plan drops those updates.
    const auto [version, sizes] = PlanAccess::expected_header(*this);
    set_header(0, 0);
    set_header(1, sizes);
    exec.group(form.resolve(exec, PlanAccess::index(*this)), /*stable=*/true,
               PlanAccess::groups(*this));
    set_header(0, version);
  });
  return status.ok() && !options.storage ? context.check() : status;
}

}  // namespace strew
