#include "strew/ops/internal/messages.h"

#include <algorithm>
#include <cstdint>

#include "strew/ops/internal/errors.h"

namespace strew::detail {
namespace {

Status check_weights(const char* op, const Argument& weights, const Argument& messages, int dim) {
  const ConstView& view = weights.view;
  if (!is_real_float(view.dtype) || is_integer(messages.view.dtype)) {
    return invalid(op, weights, " must be floats, and so must the ", messages, " that they weigh");
  }
  if (view.rank >= 1 && dim + view.rank <= messages.view.rank &&
      std::equal(view.shape.begin(), view.shape.begin() + view.rank,
                 messages.view.shape.begin() + dim)) {
    return {};
  }
  return invalid(op, weights, " must have the axes of the ", messages, " from axis ", dim,
                 ", or the first few of those");
}

}  // namespace

Status MessageForms::analyse(const char* op, const Context& context, const Index& index,
                             const Argument& by_slot, const Index* src_index,
                             const Argument& by_source, const std::optional<ConstView>& weights,
                             IndexOptions options) {
  if (Status status = normalize_dim(op, by_source, options.dim); !status.ok()) return status;
  ConstView shape = by_source.view;
  const Argument messages{"messages", shape};
  Status status = check_slots(op, by_source, shape.shape[options.dim]);
  if (status.ok() && src_index != nullptr) {
    if (src_index->form() == Index::Form::plan) {
      status = src_index->plan().status();
      shape.shape[options.dim] = src_index->plan().updates();
    } else if (src_index->form() == Index::Form::tensor) {
      status = check_line(op, {"src_index", src_index->tensor()});
      shape.shape[options.dim] = src_index->tensor().shape[0];
    } else if (src_index->form() != Index::Form::fan_in) {
      status = invalid(op, "src_index must be a tensor, a plan or a fan-in");
    } else if (std::int64_t& count = shape.shape[options.dim];
               src_index->updates_each() < 0 ||
               __builtin_mul_overflow(count, src_index->updates_each(), &count)) {
      status = invalid(op, "src_index cannot be a fan-in of ", src_index->updates_each());
    }
    if (status.ok() && !has_sane_size(packed_like(shape, 0)))
      status = invalid(op, messages, " would span more than 2^48 elements");
    if (status.ok()) {
      status = sources.analyse(op, context, *src_index, by_source, messages,
                               {options.dim, options.bounds, /*sorted=*/false, "src_index"});
    }
  }
  if (status.ok()) status = slots.analyse(op, context, index, by_slot, messages, options);
  if (status.ok() && !slots.lies_along_dim())
    status = invalid(op, "the index must lie along one axis");
  if (status.ok() && weights)
    status = check_weights(op, {"weights", *weights}, messages, options.dim);
  return status;
}

}  // namespace strew::detail
