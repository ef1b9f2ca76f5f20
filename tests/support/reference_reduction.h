// Every reduction and option, on lists of terms in long double, or for exact sums in big
// integers. It shares no code with Strew.
#pragma once

#include <cstdint>
#include <vector>

#include "strew/tests/support/tensor.h"

namespace strew::test {

struct Term {
  long double value;
  std::int64_t position;
};

// The terms of each element of the output, in order of position.
using Terms = std::vector<std::vector<Term>>;

// Updates `out`, and returns the winning positions.
std::vector<long double> reference_reduce(const Terms& terms, Reduce reduce,
                                          const ScatterOptions& options, Tensor& out);

// A sum whose fill is zero may start from that, and then cannot be -0.
void allow_positive_zeros(Reduce reduce, const ScatterOptions& options, const Tensor& got,
                          Tensor& expected);

}  // namespace strew::test
