#include "strew/ops/internal/samples.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "strew/ops/internal/errors.h"
#include "strew/ops/internal/index_form.h"
#include "strew/ops/internal/layout.h"

namespace strew::detail {
namespace {

Status check_real(const char* op, const Context& context, const Argument& out,
                  const Argument& samples) {
  if (Status status = check_arguments(op, context, {out}, {samples}); !status.ok()) return status;
  return is_complex(samples.view.dtype) ? invalid(op, samples, " must be real") : Status{};
}

// Listed edges in the form that BinGrid asks for.
Elements comparable_edges(OpExecutor& exec, const BinGrid::Axis& axis) {
  const Elements& given = axis.bins.edges;
  const bool in_f32 = fits_f32(given.dtype) && fits_f32(axis.samples.dtype);
  const DType dtype = axis.type == Compared::i64 ? DType::i64 : (in_f32 ? DType::f32 : DType::f64);
  if (axis.type == Compared::u64 || (given.dtype == dtype && given.row_stride == 1)) return given;
  const Grid grid{1, axis.bins.count + 1, 1};
  const Elements copy = exec.scratch(dtype, grid);
  exec.convert(copy, given, grid);
  return copy;
}

}  // namespace

Status Samples::from_tensor(const char* op, const Context& context, const Argument& out,
                            const ConstView& samples, std::optional<int> axis) {
  const Argument argument{"samples", samples};
  Status status = check_real(op, context, out, argument);
  if (status.ok() && axis) status = normalize_dim(op, argument, *axis);
  if (!status.ok()) return status;
  tensors_[0] = samples;
  counted_ = axis ? RowAxes{*axis, *axis + 1} : RowAxes{0, samples.rank};
  return {};
}

Status Samples::from_points(const char* op, const Context& context, const Argument& out,
                            const ConstView& points, std::size_t axes, std::optional<int> axis) {
  const Argument argument{"samples", points};
  if (Status status = check_real(op, context, out, argument); !status.ok()) return status;
  if (points.rank != 2 || points.shape[1] != static_cast<std::int64_t>(axes) || axes == 0 || axis)
    return invalid(op, argument, " must be [N, ", axes,
                   "], for as many axes of bins, with no batch");
  if (axes > kMaxRank) return invalid(op, "it takes at most ", kMaxRank, " axes of bins");
  are_points_ = true;
  rank_ = static_cast<int>(axes);
  const auto size = static_cast<std::int64_t>(size_of(points.dtype));
  for (int k = 0; k < rank_; ++k) {
    tensors_[k] = points;
    tensors_[k].rank = 1;
    // Without points, the address and the strides may be anything.
    if (points.shape[0] != 0)
      tensors_[k].data = static_cast<const std::byte*>(points.data) + k * points.strides[1] * size;
  }
  return {};
}

Status Samples::from_columns(const char* op, const Context& context, const Argument& out,
                             const std::vector<ConstView>& columns, std::size_t axes,
                             std::optional<int> axis) {
  if (columns.size() != axes || axes == 0 || axes > kMaxRank || axis) {
    return invalid(op, "it takes a column for each of 1 to ", kMaxRank,
                   " axes of bins, with no batch");
  }
  for (const ConstView& column : columns) {
    const Argument argument{"column", column};
    if (Status status = check_real(op, context, out, argument); !status.ok()) return status;
    if (column.rank != 1 || !same_shape(column, columns[0]))
      return invalid(op, argument, " must have one axis, as long as that of the first column");
  }
  are_points_ = true;
  rank_ = static_cast<int>(axes);
  std::copy(columns.begin(), columns.end(), tensors_.begin());
  return {};
}

SampleDtypes Samples::dtypes() const {
  SampleDtypes dtypes{};
  for (int k = 0; k < rank_; ++k) dtypes[k] = tensors_[k].dtype;
  return dtypes;
}

ConstView Samples::batches() const {
  ConstView batches = first();
  batches.rank -= counted_.end - counted_.begin;
  std::copy(first().shape.begin() + counted_.end, first().shape.end(),
            batches.shape.begin() + counted_.begin);
  return batches;
}

BinGrid Samples::prepare(OpExecutor& exec, const BinAxes& axes, bool flow,
                         std::int64_t slots) const {
  std::array<AxisBins, kMaxRank> bins{};
  axes.prepare(exec, bins.data());
  BinGrid all{grid_of(first(), counted_), flow, slots, rank_, {}};
  for (int k = 0; k < rank_; ++k) {
    BinGrid::Axis& axis = all.axes[k];
    axis = {exec.input(tensors_[k], counted_), bins[k], Compared::f64, {}};
    if (axis.bins.is_even) continue;
    axis.type = compared_as(axis.samples.dtype, axis.bins.edges.dtype);
    axis.bins.edges = comparable_edges(exec, axis);
  }
  return all;
}

}  // namespace strew::detail
