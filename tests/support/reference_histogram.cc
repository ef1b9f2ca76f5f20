#include "strew/tests/support/reference_histogram.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "strew/tests/support/random_index.h"

namespace strew::test {
namespace {

// -1 for a sample that is dropped.
std::int64_t reference_bin(const Values& edges, long double sample, bool flow) {
  const auto bins = static_cast<std::int64_t>(edges.size()) - 1;
  std::int64_t bin = sample > edges.back() ? bins : -1;
  for (std::int64_t k = 0; k < bins && sample <= edges.back(); ++k) {
    if (edges[k] <= sample) bin = k;
  }
  if (std::isnan(sample)) return -1;
  return flow ? bin + 1 : (bin == bins ? -1 : bin);
}

double rounded(DType dtype, double x) {
  const NumberFormat& format = format_of(dtype);
  return static_cast<double>(format.decode(format.encode(x)));
}

}  // namespace

Values reference_edges(double low, double high, std::int64_t bins, DType arithmetic, DType edges) {
  const auto fit = [&](double x) { return rounded(arithmetic, x); };
  const double widening = fit(low) == fit(high) ? 0.5 : 0;
  low = fit(fit(low) - widening);
  high = fit(fit(high) + widening);
  const double step = fit(fit(high - low) / fit(static_cast<double>(bins)));
  Values made(bins + 1, rounded(edges, high));
  for (std::int64_t k = 0; k < bins; ++k)
    made[k] = rounded(edges, fit(fit(fit(static_cast<double>(k)) * step) + low));
  return made;
}

bool are_usable(const Values& edges) {
  return std::all_of(edges.begin(), edges.end(), [](long double x) { return std::isfinite(x); }) &&
         std::adjacent_find(edges.begin(), edges.end(), std::greater_equal()) == edges.end();
}

DType numpy_edge_dtype(DType samples, std::optional<DType> range) {
  const NumberFormat& format = format_of(samples);
  if (samples == DType::f64 || range == DType::f64) return DType::f64;
  if (!format.is_float() && (!range || format.bytes > 2)) return DType::f64;
  const bool fits_f16 = format.is_float() ? samples == DType::f16 : format.bytes == 1;
  return fits_f16 && range != DType::f32 ? DType::f16 : DType::f32;
}

Tensor reference_histogram(Tensor counts, const Tensor& samples, const Sizes& each,
                           const std::vector<Values>& edges, const Tensor& weights,
                           const HistogramOptions& options) {
  const auto axes = static_cast<std::int64_t>(edges.size());
  const std::int64_t per_sample = weights.shape().size() > each.size() ? weights.shape().back() : 1;
  for (std::int64_t w = 0; w < weights.size(); ++w) {
    const std::int64_t i = w / per_sample;
    Sizes at = options.axis ? coordinates_of(i, each) : Sizes{};
    if (options.axis) at.erase(at.begin() + *options.axis);
    for (std::int64_t k = 0; k < axes; ++k)
      at.push_back(reference_bin(edges[k], samples.value(i * axes + k), options.flow));
    at.push_back(w % per_sample);
    const std::int64_t target = element_at(at, counts.shape());
    if (target < 0) continue;
    counts.set_bits(target, counts.format().encode(counts.value(target) +
                                                   (options.weights ? weights.value(w) : 1)));
  }
  return counts;
}

}  // namespace strew::test
