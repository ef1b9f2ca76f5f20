#include <string>

#include "strew/bench/reproducible/measure.h"

namespace strew::bench {

std::string measure_on_gpu(const Settings& settings) {
  std::string why = support::OnGpu::why_unavailable();
  if (why.empty()) measure_all<support::OnGpu>("GPU", settings);
  return why;
}

}  // namespace strew::bench
