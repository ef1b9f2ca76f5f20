#include "strew/ops/bin_edges.h"

#include <algorithm>
#include <cmath>
#include <limits>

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

Status make_even_bins(const char* op, BinRange range, std::uint32_t count, DType dtype,
                      EvenBins& bins) {
  if (range.low > range.high) {
    return invalid(op, "the range [", range.low, ", ", range.high, "] is reversed");
  }
  if (range.low == range.high) range = {range.low - 0.5, range.high + 0.5};
  const double step = (range.high - range.low) / count;
  bins = {range.low, range.high, step, 1 / step, count, false};
  Status status;
  visit_dtype(dtype,
              [&](auto entry) { status = check_edges<EdgeOf<TypeOf<decltype(entry)>>>(op, bins); });
  return status;
}

SlotMap sample_map(const void* samples, DType dtype, const EvenBins& bins) {
  if (size_of(dtype) > 1) return BinMap{samples, dtype, bins};
  ByteMap map{static_cast<const std::uint8_t*>(samples), {}};
  visit_dtype(dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (sizeof(T) == 1) {
      for (int pattern = 0; pattern < ByteMap::kPatterns; ++pattern) {
        map.slot_of[pattern] = bins.bin(EdgeOf<T>(bit_cast<T>(static_cast<std::uint8_t>(pattern))));
      }
    }
  });
  return map;
}

}  // namespace strew::detail
