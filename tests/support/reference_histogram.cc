#include "strew/tests/support/reference_histogram.h"

#include <cmath>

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

}  // namespace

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
