#include "strew/ops/scatter.h"

#include <functional>
#include <optional>

#include "strew/ops/arguments.h"
#include "strew/ops/errors.h"
#include "strew/ops/execute.h"
#include "strew/ops/layout.h"

namespace strew {
namespace detail {
namespace {

Status check_shapes(const char* op, const Argument& out, const Argument& index, const Argument& src,
                    int dim) {
  bool reducible = false;
  visit_dtype(src.view.dtype,
              [&](auto entry) { reducible = is_value_type<TypeOf<decltype(entry)>>; });
  if (!reducible) return invalid(op, src, " must hold floats, i32 or i64");
  if (out.view.dtype != src.view.dtype) return invalid(op, out, " and ", src, " differ in dtype");
  if (out.view.rank != src.view.rank) return invalid(op, out, " and ", src, " differ in rank");
  for (int axis = 0; axis < src.view.rank; ++axis) {
    if (axis != dim && out.view.shape[axis] != src.view.shape[axis]) {
      return invalid(op, out, " and ", src, " differ in size along axis ", axis);
    }
  }
  if (index.view.shape[0] != src.view.shape[dim]) {
    return invalid(op, index, " must be as long as ", src, " is along axis ", dim);
  }
  return check_slots(op, out, dim);
}

Status scatter(const char* op, Reduce reduce, const Context& context, const View& out,
               const ConstView& index, const ConstView& src, const ScatterOptions& options) {
  const ConstView out_view = out;
  const Argument out_argument{"out", out_view};
  const Argument index_argument{"index", index};
  const Argument src_argument{"src", src};
  Status status = check_arguments(op, context, out_argument, {index_argument, src_argument});
  if (status.ok()) status = check_index(op, index_argument, options.bounds);
  if (!status.ok()) return status;
  if (options.dim < -src.rank || options.dim >= src.rank) {
    return invalid(op, "dim ", options.dim, " is not an axis of ", src_argument);
  }
  const int dim = options.dim < 0 ? options.dim + src.rank : options.dim;
  status = check_shapes(op, out_argument, index_argument, src_argument, dim);
  if (!status.ok()) return status;

  const auto describe = [&](Staging& staging) {
    View target = out;
    ConstView source = src;
    std::optional<Collapsed> collapsed = collapse(target, source, dim);
    if (!collapsed) {
      target = staging.packed_output(out, dim);
      source = staging.packed_input(src, dim);
      collapsed = collapse(target, source, dim);
    }
    Collapsed form = collapsed.value_or(Collapsed{});
    if (element_count(out) == 0) form.width = 0;
    // An axis of one element may have any stride, and an odd one would rule out vectors.
    const auto row_stride = [&](const ConstView& view) {
      return view.shape[dim] > 1 ? view.strides[dim] : form.width;
    };
    return Problem{op,
                   form.batches,
                   src.shape[dim],
                   form.width,
                   static_cast<Slot>(out.shape[dim]),
                   src.dtype,
                   reduce,
                   options.sorted,
                   /*counts=*/false,
                   {source.data, form.src_batch_stride, row_stride(source)},
                   {target.data, form.out_batch_stride, row_stride(target)},
                   staging.index_map(index, options.bounds)};
  };
  return execute(context, options.strategy, options.chosen, std::cref(describe));
}

}  // namespace
}  // namespace detail

Status scatter_add(const Context& context, const View& out, const ConstView& index,
                   const ConstView& src, const ScatterOptions& options) {
  return detail::scatter("scatter_add", detail::Reduce::sum, context, out, index, src, options);
}

Status scatter_max(const Context& context, const View& out, const ConstView& index,
                   const ConstView& src, const ScatterOptions& options) {
  return detail::scatter("scatter_max", detail::Reduce::max, context, out, index, src, options);
}

Status scatter_min(const Context& context, const View& out, const ConstView& index,
                   const ConstView& src, const ScatterOptions& options) {
  return detail::scatter("scatter_min", detail::Reduce::min, context, out, index, src, options);
}

}  // namespace strew
