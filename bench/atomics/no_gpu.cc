#include "strew/bench/atomics/comparison.h"

namespace strew::bench {

std::vector<Comparison> gpu_comparisons() { return {}; }

}  // namespace strew::bench
