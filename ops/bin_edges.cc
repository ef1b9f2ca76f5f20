#include "strew/ops/bin_edges.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "strew/kernels/common/float_mode.h"
#include "strew/ops/errors.h"

namespace strew::detail {
namespace {

// An upper bound on the gap between neighbouring floats within the bins.
template <class Float>
double spacing(const EvenBins& bins) {
  using Limits = std::numeric_limits<Float>;
  const double largest = std::max(std::abs(bins.low), std::abs(bins.high));
  return std::max<double>(largest * Limits::epsilon(), Limits::min());
}

template <class Edge>
Status check_edges(const char* op, EvenBins& bins) {
  const auto top = static_cast<Edge>(bins.high);
  if (!std::isfinite(bins.edge<Edge>(0)) || !std::isfinite(top) || !std::isfinite(bins.step)) {
    return invalid(op, "the range [", bins.low, ", ", bins.high, "] is not finite in ",
                   name_of(dtype_of<Edge>()));
  }
  // Rounding to Edge moves an edge by half a spacing, and computing it in f64 by up to four. While
  // those come to less than half a step, the edges increase and scaling finds a neighbouring one.
  bins.crowded = bins.step < 2 * spacing<Edge>(bins) + 16 * spacing<double>(bins);
  for (std::uint32_t k = 0; bins.crowded && k < bins.count; ++k) {
    if (bins.edge<Edge>(k) >= (k + 1 == bins.count ? top : bins.edge<Edge>(k + 1))) {
      return invalid(op, "the range [", bins.low, ", ", bins.high, "] is too narrow for ",
                     bins.count, " bins with distinct ", name_of(dtype_of<Edge>()), " edges");
    }
  }
  return {};
}

}  // namespace

DType edge_dtype(DType samples) {
  return is_integer(samples) || samples == DType::f64 ? DType::f64 : DType::f32;
}

Status make_even_axis(const char* op, BinRange range, std::int64_t count, DType samples,
                      AxisBins& axis) {
  const DefaultFloatMode mode;
  if (range.low > range.high) {
    return invalid(op, "the range [", range.low, ", ", range.high, "] is reversed");
  }
  if (range.low == range.high) range = {range.low - 0.5, range.high + 0.5};
  const double step = (range.high - range.low) / static_cast<double>(count);
  const bool in_f32 = edge_dtype(samples) == DType::f32;
  axis = {count,
          {},
          {range.low, range.high, step, 1 / step, static_cast<std::uint32_t>(count), false},
          /*is_even=*/true,
          in_f32};
  return in_f32 ? check_edges<float>(op, axis.even) : check_edges<double>(op, axis.even);
}

Status BinAxes::analyse(const char* op, const Context& context, const Argument& out,
                        const Argument& counts, int first, const std::vector<Bins>& bins,
                        DType samples, bool flow) {
  bins_ = &bins;
  for (std::size_t axis = 0; axis < bins.size(); ++axis) {
    const std::int64_t count = counts.view.shape[first + axis] - (flow ? 2 : 0);
    if (count < 1)
      return invalid(op, counts, " must have at least one bin", flow ? ", and two for flow" : "");
    if (Status status = check_slots(op, counts, count); !status.ok()) return status;
    const std::optional<ConstView>& given = bins[axis].edges;
    if (!given) {
      if (Status status = make_even_axis(op, bins[axis].range, count, samples, axes_[axis]);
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

void BinAxes::prepare(Run& run, AxisBins* axes) const {
  for (std::size_t axis = 0; axis < bins_->size(); ++axis) {
    axes[axis] = axes_[axis];
    const std::optional<ConstView>& given = (*bins_)[axis].edges;
    if (!given) continue;
    axes[axis].edges = run.input(*given, {0, 1});
    run.each(
        {1, axes[axis].count, 1},
        CheckEdges{run.op(), axes[axis].edges,
                   is_integer(given->dtype) && given->dtype != DType::u64, /*strictly=*/false});
  }
}

SlotMap sample_map(const void* samples, DType dtype, const EvenBins& bins) {
  if (size_of(dtype) > 1) return BinMap{samples, dtype, bins};
  ByteMap map{static_cast<const std::uint8_t*>(samples), {}};
  visit_dtype(dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (std::is_same_v<T, bool>) {
      for (int pattern = 0; pattern < ByteMap::kPatterns; ++pattern)
        map.slot_of[pattern] = bins.bin(pattern != 0 ? 1.0 : 0.0);
    } else if constexpr (sizeof(T) == 1) {
      for (int pattern = 0; pattern < ByteMap::kPatterns; ++pattern) {
        map.slot_of[pattern] = bins.bin(EdgeOf<T>(bit_cast<T>(static_cast<std::uint8_t>(pattern))));
      }
    }
  });
  return map;
}

}  // namespace strew::detail
