#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "strew/tests/fuzz/cases.h"
#include "strew/tests/support/backends.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace strew::test;
  static const std::vector<std::int64_t> targets = highway_targets();
  Random random(std::string_view(reinterpret_cast<const char*>(data), size));
  use_highway_target(targets[random.below(targets.size())]);
  random.among<void (*)(Random&)>({fuzz_scatter, fuzz_scatter, fuzz_scatter, fuzz_gather,
                                   fuzz_gather_scatter, fuzz_contraction, fuzz_statistics,
                                   fuzz_scatter_gradients, fuzz_statistic_gradients,
                                   fuzz_partial_sums, fuzz_fetch, fuzz_histogram, fuzz_bincount,
                                   fuzz_edges, fuzz_density, fuzz_scatter_unique})(random);
  return 0;
}
