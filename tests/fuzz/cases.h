// Each draws one call of the C API, makes it, and compares any result with the reference.
#pragma once

#include "strew/tests/support/random.h"

namespace strew::test {

void fuzz_scatter(Random& random);
void fuzz_scatter_unique(Random& random);
void fuzz_gather(Random& random);
void fuzz_gather_scatter(Random& random);
void fuzz_contraction(Random& random);
void fuzz_statistics(Random& random);
void fuzz_partial_sums(Random& random);
void fuzz_fetch(Random& random);

void fuzz_scatter_gradients(Random& random);
void fuzz_statistic_gradients(Random& random);

void fuzz_histogram(Random& random);
void fuzz_bincount(Random& random);
void fuzz_edges(Random& random);
void fuzz_density(Random& random);

}  // namespace strew::test
