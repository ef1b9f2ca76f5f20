#include "strew/ops/unique.h"

#include <cstdint>
#include <type_traits>

#include "strew/kernels/common/unique.h"
#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/layout.h"
#include "strew/ops/internal/reduction_checks.h"
#include "strew/ops/lowering/scatter_steps.h"

namespace strew {
namespace detail {
namespace {

Status check_keys(const char* op, const Argument& keys, const Argument& distinct,
                  const Argument& count) {
  const DType dtype = keys.view.dtype;
  if (!is_integer(dtype) || dtype == DType::boolean || keys.view.rank != 1)
    return invalid(op, keys, " must be integers along one axis");
  if (keys.view.shape[0] > kMaxKeys)
    return invalid(op, keys, " has more than the limit of ", kMaxKeys, " keys");
  if (distinct.view.dtype != dtype || distinct.view.rank != 1)
    return invalid(op, distinct, " must have one axis, and the dtype of ", keys);
  if (count.view.dtype != DType::i64 || element_count(count.view) != 1)
    return invalid(op, count, " must be one i64");
  return {};
}

Keys as_keys(const ConstView& view) {
  const int bits = 8 * static_cast<int>(size_of(view.dtype));
  bool is_signed = false;
  visit_dtype(view.dtype,
              [&](auto entry) { is_signed = std::is_signed_v<TypeOf<decltype(entry)>>; });
  return {const_cast<void*>(view.data), view.shape[0], view.strides[0], bits,
          Key{is_signed} << (bits - 1)};
}

void rank_keys(OpExecutor& exec, const DistinctKeys& distinct, void* ranks, const ConstView& keys,
               const UniqueOptions& options) {
  exec.unique({exec.op(), as_keys(keys), as_keys(distinct.keys),
               static_cast<std::int64_t*>(distinct.count.data), static_cast<std::int32_t*>(ranks),
               options.waits});
}

}  // namespace
}  // namespace detail

Status unique(const Context& context, const DistinctKeys& distinct, const View& ranks,
              const ConstView& keys, const UniqueOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "unique";
  const ConstView views[] = {distinct.keys, distinct.count, ranks};
  const Argument found{"distinct keys", views[0]};
  const Argument count{"count", views[1]};
  const Argument places{"ranks", views[2]};
  const Argument given{"keys", keys};
  Status status = check_arguments(kOp, context, {found, count, places}, {given});
  if (status.ok()) status = check_keys(kOp, given, found, count);
  if (status.ok() && (ranks.dtype != DType::i32 || !same_shape(ranks, keys)))
    status = invalid(kOp, places, " must be i32, with the shape of ", given);
  if (!status.ok()) return status;
  return execute(context, kOp, [&](OpExecutor& exec) {
    rank_keys(exec, distinct, exec.packed_output(ranks).data, keys, options);
  });
}

Status scatter_unique(const Context& context, const View& out, const DistinctKeys& distinct,
                      const ConstView& keys, const ConstView& src, Reduce reduce,
                      const ScatterOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "scatter_unique";
  const ConstView views[] = {distinct.keys, distinct.count, out, or_empty(options.positions),
                             or_empty(options.fallbacks)};
  const Argument found{"distinct keys", views[0]};
  const Argument count{"count", views[1]};
  const Argument result{"out", views[2]};
  const Argument given{"keys", keys};
  const Argument values{"src", src};
  ScatterOptions filling = options;
  filling.fill = options.fill.value_or(reduce == Reduce::mul ? 1 : 0);

  int dim = options.dim;
  Status status = check_arguments(
      kOp, context, {found, count, result, {"positions", views[3]}, {"fallbacks", views[4]}},
      {given, values});
  if (status.ok()) status = check_keys(kOp, given, found, count);
  if (status.ok()) status = check_reduction(kOp, result, values, reduce, filling);
  if (status.ok()) status = normalize_dim(kOp, values, dim);
  if (!status.ok()) return status;
  if (keys.shape[0] != src.shape[dim])
    return invalid(kOp, given, " must be as long as ", values, " is along axis ", dim);
  if (out.rank == src.rank && out.shape[dim] != distinct.keys.shape[0])
    return invalid(kOp, found, " must be as long as ", result, " is along axis ", dim);

  // If a GPU finds too many keys, it gives ranks of -1 and reports that itself.
  const Index ranks = view(static_cast<const std::int32_t*>(nullptr), {keys.shape[0]});
  IndexForm form;
  status = form.analyse(kOp, context, ranks, result, values, {dim, Bounds::drop, options.sorted});
  if (!status.ok()) return status;
  const ScatterSteps steps(context, form, out, src, reduce, filling);
  return execute(context, kOp, [&](OpExecutor& exec) {
    void* const entries = exec.scratch(DType::i32, {1, keys.shape[0], 1}).data;
    rank_keys(exec, distinct, entries, keys, {});
    steps.run_with_index(exec, entries);
  });
}

}  // namespace strew
