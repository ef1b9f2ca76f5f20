// Random values, dtypes and options for scatters and fused ops.
#pragma once

#include <vector>

#include "strew/tests/support/random_index.h"
#include "strew/tests/support/reference_reduction.h"

namespace strew::test {

// Those that the reference has.
std::vector<DType> real_dtypes();

// Usually that of the source, and else a wider one.
DType random_out_dtype(Random& random, DType src);

// Their sums, and unless they are many their products, are exact in f32 in any order.
Tensor random_values(Random& random, DType dtype, const Sizes& shape, bool is_input,
                     Reduce reduce = Reduce::sum, bool specials = true);

ScatterOptions random_options(Random& random, const RandomIndex& index, Strategy strategy);

// The terms of each of the `slots` elements of the output.
Terms terms_of(const RandomIndex& index, const std::vector<long double>& values,
               std::int64_t slots);

// The inputs of a gather_scatter, whose index lies along its axis.
struct RandomMessages {
  Tensor src;
  Tensor src_index;
  Tensor weights;
  bool gathers;
  bool weighs;

  [[nodiscard]] Terms terms(const RandomIndex& index, std::int64_t slots) const;
};

RandomMessages random_messages(Random& random, const RandomIndex& index, DType dtype);

}  // namespace strew::test
