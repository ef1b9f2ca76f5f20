#include <string>

#include "strew/bench/reproducible/measure.h"

namespace strew::bench {

std::string measure_on_gpu(const Settings& /*settings*/) {
  return "this build has neither CUDA nor HIP";
}

}  // namespace strew::bench
