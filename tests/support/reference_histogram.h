// Histograms by a search through the edges. It shares no code with Strew.
#pragma once

#include <vector>

#include "strew/tests/support/tensor.h"

namespace strew::test {

using Values = std::vector<long double>;

// `each` is the shape with an element for each sample. `weights` count only if the options have
// some.
Tensor reference_histogram(Tensor counts, const Tensor& samples, const Sizes& each,
                           const std::vector<Values>& edges, const Tensor& weights,
                           const HistogramOptions& options);

}  // namespace strew::test
