#include "strew/ops/internal/reduction_checks.h"

#include <cmath>
#include <cstdint>

#include "strew/ops/abi/widening.h"
#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/folds.h"
#include "strew/ops/internal/layout.h"

namespace strew::detail {
namespace {

bool holds(DType integers, const Fill& fill) {
  const bool whole = fill.kind != Fill::Kind::real ||
                     (fill.real == std::trunc(fill.real) && std::abs(fill.real) < 0x1p63);
  if (!whole) return false;
  const auto value =
      fill.kind == Fill::Kind::real ? static_cast<std::int64_t>(fill.real) : fill.integer;
  if (integers == DType::u64) return value >= 0;
  return value >= identity_of<std::int64_t>(Fold::max, integers) &&
         value <= identity_of<std::int64_t>(Fold::min, integers);
}

}  // namespace

Status check_reduction(const char* op, const Argument& out, const Argument& src, Reduce reduce,
                       const ScatterOptions& options) {
  if (reduce > Reduce::assign) return invalid(op, "unknown reduction ", static_cast<int>(reduce));
  if (options.nan > Nan::skip)
    return invalid(op, "unknown NaN policy ", static_cast<int>(options.nan));
  const DType dtype = out.view.dtype;
  if (!widens_to(src.view.dtype, dtype)) {
    return invalid(op, out, " and ", src,
                   " differ in dtype, and the first is not a wider one of the same kind");
  }
  if (dtype == DType::boolean && reduce == Reduce::mean)
    return invalid(op, out, " cannot hold a mean");
  if (dtype == DType::u64 && (reduce == Reduce::mean || is_extreme(reduce)))
    return invalid(op, out, " takes only sum, mul and assign");
  if (options.fill && is_integer(dtype) && !holds(dtype, *options.fill)) {
    return invalid(op, out, " cannot hold the fill ", options.fill->real);
  }
  if (is_complex(dtype) && (fold_of(reduce) != Fold::sum || options.nan == Nan::skip ||
                            (options.fill && options.fill->real != 0))) {
    return invalid(
        op, "complex numbers take sum, mean and assign, with no NaN skipped and no fill but 0");
  }
  if (options.fallbacks &&
      (options.fallbacks->dtype != DType::i64 || element_count(*options.fallbacks) != 1)) {
    return invalid(op, Argument{"fallbacks", *options.fallbacks}, " must be one i64");
  }
  if (!options.positions) return {};
  const ConstView positions = *options.positions;
  if (!is_extreme(reduce)) return invalid(op, "only min and max have positions");
  if (positions.dtype == DType::i64 && same_shape(positions, out.view)) return {};
  return invalid(op, Argument{"positions", positions}, " must be i64, with the shape of ", out);
}

}  // namespace strew::detail
