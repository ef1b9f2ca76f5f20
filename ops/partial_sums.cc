#include "strew/ops/partial_sums.h"

#include <cstdint>

#include "strew/ops/internal/arguments.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/lowering/exact_sum.h"

namespace strew {
namespace detail {
namespace {

// The stamps of the format's first version. Stored sums have them, so they never change.
std::int64_t prime_for(DType terms) {
  switch (terms) {
    case DType::f64: return 1'000'000'007;
    case DType::f32: return 1'000'000'009;
    case DType::f16: return 1'000'000'021;
    case DType::bf16: return 1'000'000'033;
    case DType::f8e4m3: return 1'000'000'087;
    case DType::f8e5m2: return 1'000'000'093;
    case DType::f8e4m3fnuz: return 1'000'000'097;
    case DType::f8e5m2fnuz: return 1'000'000'103;
    default: return 0;
  }
}

Status check_sums(const char* op, const Argument& sums, DType terms) {
  const int words = partial_words(terms);
  if (words == 0) return invalid(op, "partial sums are of real floats, not of ", name_of(terms));
  const ConstView& view = sums.view;
  if (view.dtype == DType::i64 && view.rank > 0 && view.shape[view.rank - 1] == words) return {};
  return invalid(op, sums, " must be i64, with a last axis of ", words, " for terms of ",
                 name_of(terms));
}

// The shape of the rounded result: that of the sums, without the axis of words.
ConstView less_words(ConstView sums) {
  --sums.rank;
  return sums;
}

// Checks packed sums, and returns them as one column.
PartialSums checked(OpExecutor& exec, const char* name, const ConstView& packed, DType terms) {
  const IntoDigits digits{terms, /*has_stamp=*/true};
  const PartialSums sums{exec.op(),
                         {const_cast<void*>(packed.data), DType::i64, 0, digits.words()},
                         digits.layout(),
                         prime_for(terms)};
  const Grid grid{1, element_count(less_words(packed)), 1};
  exec.for_each(grid, CheckPartials{sums, name});
  return sums;
}

}  // namespace
}  // namespace detail

int partial_words(DType terms) {
  return detail::prime_for(terms) != 0 ? detail::IntoDigits{terms, /*has_stamp=*/true}.words() : 0;
}

Status partial_add(const Context& context, const View& sums, const Index& index,
                   const ConstView& src, const PartialAddOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "partial_add";
  const ConstView sums_view = sums;
  const ConstView entries = entries_of(index);
  const Argument sums_argument{"sums", sums_view};
  const Argument src_argument{"src", src};
  Status status =
      check_arguments(kOp, context, {sums_argument}, {{"index", entries}, src_argument});
  if (status.ok()) status = check_sums(kOp, sums_argument, src.dtype);
  if (!status.ok()) return status;
  const ConstView by_slot = less_words(sums);
  IndexForm form;
  status = form.analyse(kOp, context, index, {"sums less their last axis", by_slot}, src_argument,
                        {options.dim, options.bounds});
  if (!status.ok()) return status;

  return execute(context, kOp, [&](OpExecutor& exec) {
    const View packed = exec.packed_output(sums);
    const PartialSums partial = checked(exec, "sums", packed, src.dtype);
    const Grid grid = form.slot_grid();
    const Placement placement = form.as_given(exec);
    const Elements values = exec.input(src, form.update_axes());
    const Problem sum =
        folding_problem(kOp, Fold::sum, placement, grid.batches, grid.width, {}, values);
    exec.reduce(into_table(exec, sum, packed.data, IntoDigits{src.dtype, /*has_stamp=*/true}),
                {options.strategy});
    exec.for_each({1, grid.size(), 1}, StampPartials{partial});
  });
}

Status partial_merge(const Context& context, const View& sums, const ConstView& other,
                     DType terms) {
  using namespace detail;
  constexpr const char* kOp = "partial_merge";
  const ConstView sums_view = sums;
  const Argument sums_argument{"sums", sums_view};
  const Argument other_argument{"other", other};
  Status status = check_arguments(kOp, context, {sums_argument}, {other_argument});
  if (status.ok()) status = check_sums(kOp, sums_argument, terms);
  if (status.ok()) status = check_sums(kOp, other_argument, terms);
  if (!status.ok()) return status;
  if (!same_shape(sums, other))
    return invalid(kOp, sums_argument, " and ", other_argument, " differ in shape");

  return execute(context, kOp, [&](OpExecutor& exec) {
    const PartialSums to = checked(exec, "sums", exec.packed_output(sums), terms);
    const PartialSums from = checked(exec, "other", exec.packed_input(other), terms);
    exec.for_each({1, element_count(less_words(sums)), partial_words(terms)},
                  MergePartials{to.words, from.words});
  });
}

Status partial_round(const Context& context, const View& out, const ConstView& sums, DType terms,
                     const PartialRoundOptions& options) {
  using namespace detail;
  constexpr const char* kOp = "partial_round";
  const ConstView out_view = out;
  const Argument out_argument{"out", out_view};
  const Argument sums_argument{"sums", sums};
  Status status = check_arguments(kOp, context, {out_argument}, {sums_argument});
  if (status.ok()) status = check_sums(kOp, sums_argument, terms);
  if (!status.ok()) return status;
  if (partial_words(out.dtype) == 0 || !same_shape(out, less_words(sums))) {
    return invalid(kOp, out_argument, " must hold real floats, with the shape of ", sums_argument,
                   " less its last axis");
  }
  if (options.reduce != Reduce::sum && options.reduce != Reduce::mean)
    return invalid(kOp, "the reduction must be sum or mean");

  return execute(context, kOp, [&](OpExecutor& exec) {
    const PartialSums partial = checked(exec, "sums", exec.packed_input(sums), terms);
    const Grid grid{1, element_count(out), 1};
    const Rounding rounding{exec.output(out, {0, out.rank}),
                            {},
                            options.reduce == Reduce::mean,
                            /*include_self=*/false,
                            options.saturate};
    exec.fill(rounding.out, grid, options.fill, options.saturate);
    terms == DType::f64 ? exec.for_each(grid, RoundPartials<double>{partial, rounding})
                        : exec.for_each(grid, RoundPartials<float>{partial, rounding});
  });
}

}  // namespace strew
