#include "strew/ops/internal/bin_edges.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "strew/kernels/common/float_mode.h"
#include "strew/ops/internal/errors.h"

namespace strew::detail {
namespace {

// The narrowest of NumPy's floats that it takes to hold a dtype.
DType float_holding(DType dtype) {
  if (!is_integer(dtype)) return is_edge_dtype(dtype) ? dtype : DType::f32;
  if (size_of(dtype) == 1) return DType::f16;
  return size_of(dtype) == 2 ? DType::f32 : DType::f64;
}

Precision precision_of(DType dtype) {
  if (dtype == DType::f16) return {0x1.8p42F, 0x1p-14F};
  return dtype == DType::f32 ? Precision{0x1.8p29F, 0x1p-126F} : Precision{0, 0};
}

// Unlike rounding with a Precision, this overflows to infinity.
double rounded(DType dtype, double x) {
  if (dtype == DType::f16) return static_cast<float>(f16(x));
  return dtype == DType::f32 ? static_cast<float>(x) : x;
}

// An upper bound on the gap between neighbouring floats up to a magnitude.
double spacing(DType dtype, double magnitude) {
  if (dtype == DType::f16) return std::max(magnitude, 0x1p-14) * 0x1p-10;
  if (dtype == DType::f32) return std::max(magnitude, 0x1p-126) * 0x1p-23;
  return std::max(magnitude * 0x1p-52, std::numeric_limits<double>::min());
}

// Twice the furthest that an edge can lie from its exact place. That allows for rounding the
// product, the sum and the edge, and for a top edge that is not a whole number of steps. The last
// term is for the error of scaling a sample.
double drift(const EvenBins& bins, DType arithmetic, DType edges) {
  const double largest = std::max(std::abs(bins.low), std::abs(bins.high));
  const double width = bins.high - bins.low;
  return spacing(arithmetic, width) + spacing(arithmetic, largest) + spacing(edges, largest) +
         2 * std::abs(width - bins.count * bins.step) + 16 * spacing(DType::f64, largest);
}

bool has_distinct_edges(const AxisBins& axis) {
  double before = axis.edge(0);
  for (std::int64_t k = 1; k <= axis.count; ++k) {
    const double edge = axis.edge(k);
    if (!std::isgreater(edge, before)) return false;
    before = edge;
  }
  return true;
}

Status check_dtypes(const char* op, const BinRange& range) {
  if (range.dtype && (size_of(*range.dtype) == 0 || is_complex(*range.dtype)))
    return invalid(op, "the ends of a range cannot be ", name_of(*range.dtype));
  if (range.edge_dtype && !is_edge_dtype(*range.edge_dtype))
    return invalid(op, "even edges must be f64, f32 or f16, not ", name_of(*range.edge_dtype));
  return {};
}

}  // namespace

bool is_edge_dtype(DType dtype) {
  return dtype == DType::f64 || dtype == DType::f32 || dtype == DType::f16;
}

DType edge_dtype(DType samples, std::optional<DType> ends) {
  const DType other = ends.value_or(samples);
  if (is_integer(samples) && is_integer(other)) return DType::f64;
  return float_holding(size_of(float_holding(samples)) > size_of(float_holding(other)) ? samples
                                                                                       : other);
}

Compared compared_as(DType samples, DType edges) {
  if (!is_integer(samples) || !is_integer(edges)) return Compared::f64;
  if (samples != DType::u64 && edges != DType::u64) return Compared::i64;
  // Comparing a u64 with a narrower unsigned integer in f64 gives the right order.
  return samples == edges ? Compared::u64 : Compared::f64;
}

Status make_even_axis(const char* op, BinRange range, std::int64_t count, DType samples,
                      bool are_points, AxisBins& axis) {
  const DefaultFloatMode mode;
  if (Status status = check_dtypes(op, range); !status.ok()) return status;
  const auto refuse = [&](const auto&... parts) {
    return invalid(op, "the range [", range.low, ", ", range.high, "] is ", parts...);
  };
  if (range.low > range.high) return refuse("reversed");

  const DType arithmetic = edge_dtype(range.dtype.value_or(DType::f64));
  const auto round = [&](double x) { return rounded(arithmetic, x); };
  double low = round(range.low);
  double high = round(range.high);
  if (low == high) {
    low = round(low - 0.5);
    high = round(high + 0.5);
    if (range.dtype) range.dtype = arithmetic;  // Integers have become floats.
  }
  const DType edges =
      range.edge_dtype.value_or(are_points ? arithmetic : edge_dtype(samples, range.dtype));
  const double step = round(round(high - low) / round(static_cast<double>(count)));
  const char* const remedy =
      edges == DType::f64 && arithmetic == DType::f64
          ? ""
          : "; convert the samples to a wider float, or give the range the dtype f64";
  if (!std::isfinite(rounded(edges, low)) || !std::isfinite(rounded(edges, high)))
    return refuse("not finite in ", name_of(edges), remedy);
  if (!std::isfinite(step)) return refuse("not finite in ", name_of(arithmetic), remedy);

  const bool in_f32 = edges == DType::f32 && fits_f32(samples);
  axis = {count, {}, {}, /*is_even=*/true, in_f32};
  EvenBins& bins = axis.even;
  bins.low = low;
  bins.high = high;
  bins.step = step;
  bins.scale = 1 / step;
  bins.count = static_cast<std::uint32_t>(count);
  bins.plain = arithmetic == DType::f64 && (in_f32 || edges == DType::f64);
  bins.arithmetic = precision_of(arithmetic);
  bins.kept = precision_of(edges);
  // If no edge moves by a quarter of a step, the edges increase and scaling is off by one bin at
  // most.
  const double moved = drift(bins, arithmetic, edges);
  bins.crowded = step < 2 * moved;
  bins.slack = bins.crowded ? 1 : static_cast<float>(moved * bins.scale);
  if (bins.crowded && !has_distinct_edges(axis))
    return refuse("too narrow for ", count, " bins with distinct ", name_of(edges), " edges",
                  remedy);
  return {};
}

Status BinAxes::analyse(const char* op, const Context& context, const Argument& out,
                        const Argument& counts, int first, const std::vector<Bins>& bins,
                        const SampleDtypes& samples, bool are_points, bool flow) {
  bins_ = &bins;
  for (std::size_t axis = 0; axis < bins.size(); ++axis) {
    const std::int64_t count = counts.view.shape[first + axis] - (flow ? 2 : 0);
    if (count < 1)
      return invalid(op, counts, " must have at least one bin", flow ? ", and two for flow" : "");
    if (Status status = check_slots(op, counts, count); !status.ok()) return status;
    const std::optional<ConstView>& given = bins[axis].edges;
    if (!given) {
      if (Status status =
              make_even_axis(op, bins[axis].range, count, samples[axis], are_points, axes_[axis]);
          !status.ok())
        return status;
      continue;
    }
    const Argument edges{"edges", *given};
    if (Status status = check_arguments(op, context, {out}, {edges}); !status.ok()) return status;
    if (given->rank != 1 || given->shape[0] != count + 1 || is_complex(given->dtype)) {
      return invalid(op, edges, " must be real, with one axis and one entry more than the ", count,
                     " bins");
    }
    axes_[axis].count = count;
  }
  return {};
}

void BinAxes::prepare(OpExecutor& exec, AxisBins* axes) const {
  for (std::size_t axis = 0; axis < bins_->size(); ++axis) {
    axes[axis] = axes_[axis];
    const std::optional<ConstView>& given = (*bins_)[axis].edges;
    if (!given) continue;
    axes[axis].edges = exec.input(*given, {0, 1});
    exec.for_each({1, axes[axis].count, 1},
                  CheckEdges{exec.op(), axes[axis].edges, compared_as(given->dtype, given->dtype),
                             /*strictly=*/false});
  }
}

SlotMap sample_map(const void* samples, DType dtype, const AxisBins& axis) {
  if (size_of(dtype) > 1) return BinMap{samples, dtype, axis.even_for(dtype)};
  ByteMap map{static_cast<const std::uint8_t*>(samples), {}};
  const auto slot = [&](double sample) {
    const std::int64_t bin = axis.bin(sample);
    return static_cast<Slot>(bin < 0 ? axis.count : bin);
  };
  visit_dtype(dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (std::is_same_v<T, bool>) {
      for (int pattern = 0; pattern < ByteMap::kPatterns; ++pattern)
        map.slot_of[pattern] = slot(pattern != 0 ? 1 : 0);
    } else if constexpr (sizeof(T) == 1) {
      for (int pattern = 0; pattern < ByteMap::kPatterns; ++pattern)
        map.slot_of[pattern] = slot(EdgeOf<T>(bit_cast<T>(static_cast<std::uint8_t>(pattern))));
    }
  });
  return map;
}

}  // namespace strew::detail
