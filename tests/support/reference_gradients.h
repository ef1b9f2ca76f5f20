// The gradients of the scatters and statistics by their definitions, in long double.
#pragma once

#include <vector>

#include "strew/tests/support/random_index.h"

namespace strew::test {

struct ReferenceGradients {
  std::vector<long double> of_src;
  std::vector<long double> of_out;
};

// The result is found from `src`, and from `old` if the options include it.
ReferenceGradients reference_scatter_gradients(const RandomIndex& index, const Tensor& gradient,
                                               Reduce reduce, const Tensor& src, const Tensor& old,
                                               const ScatterGradientOptions& options);

std::vector<long double> reference_softmax_gradient(const RandomIndex& index,
                                                    const Tensor& gradient, const Tensor& src,
                                                    bool logarithm);
std::vector<long double> reference_logsumexp_gradient(const RandomIndex& index,
                                                      const Tensor& gradient, const Tensor& src);
std::vector<long double> reference_variance_gradient(const RandomIndex& index,
                                                     const Tensor& gradient, const Tensor& src,
                                                     long double correction);

}  // namespace strew::test
