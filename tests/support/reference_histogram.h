// Histograms by a search through the edges. It shares no code with Strew.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "strew/tests/support/tensor.h"

namespace strew::test {

using Values = std::vector<long double>;

// NumPy's linspace, in the arithmetic of one float dtype and then rounded to another.
Values reference_edges(double low, double high, std::int64_t bins, DType arithmetic, DType edges);

// Whether they are finite and strictly increase, as even edges must.
bool are_usable(const Values& edges);

// The dtype of numpy.histogram's edges. The range has a float dtype, or none.
DType numpy_edge_dtype(DType samples, std::optional<DType> range = {});

// `each` is the shape with an element for each sample. `weights` count only if the options have
// some.
Tensor reference_histogram(Tensor counts, const Tensor& samples, const Sizes& each,
                           const std::vector<Values>& edges, const Tensor& weights,
                           const HistogramOptions& options);

}  // namespace strew::test
