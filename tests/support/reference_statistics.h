// Softmax, logsumexp and variance by their definitions, in long double.
#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "strew/tests/support/random_index.h"

namespace strew::test {

std::vector<long double> reference_softmax(const RandomIndex& index, const Tensor& src,
                                           bool logarithm);
std::vector<long double> reference_logsumexp(const RandomIndex& index, const Tensor& src,
                                             long double fill);
std::vector<long double> reference_variance(const RandomIndex& index, const Tensor& src,
                                            long double fill, long double correction);

// Within one rounding to the output, and what f32 or f64 arithmetic adds.
testing::AssertionResult is_near(const Tensor& got, const std::vector<long double>& expected);

}  // namespace strew::test
