#include <gtest/gtest.h>

#include <vector>

#include "strew/atomics/atomics.h"
#include "strew/tests/atomics/exact_sums.h"
#include "strew/tests/atomics/gpu_runner.h"

namespace strew::test {
namespace {

// Half the threads add to the total, and the rest to their block's sum, which then joins it.
template <class T>
__global__ void add_terms(const T* terms, unsigned count, ExactAccumulator<T>* total) {
  __shared__ ExactAccumulator<T> block;
  if (threadIdx.x == 0) block = {};
  __syncthreads();
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    i % 2 == 0 ? total->atomic_add(terms[i])
               : block.template atomic_add<MemoryScope::block>(terms[i]);
  }
  __syncthreads();
  if (threadIdx.x == 0) total->atomic_merge(block);
}

template <class T>
__global__ void take_mean(const ExactAccumulator<T>* total, T* mean) {
  *mean = total->mean();
}

struct OnGpu {
  template <class T>
  ExactAccumulator<T> operator()(std::vector<T> terms) const {
    std::vector<ExactAccumulator<T>> total(1);
    const GpuCopy device_terms(terms);
    const GpuCopy device_total(total);
    support::launch(add_terms<T>, 5, 128, device_terms.data(), terms.size(), device_total.data());
    support::launch(take_mean<T>, 1, 1, device_total.data(), device_terms.data());
    device_total.copy_back();
    device_terms.copy_back();
    EXPECT_TRUE(detail::same_bits(terms[0], total[0].mean()))
        << "the device rounds as the host does";
    return total[0];
  }
};

class ExactAccumulatorsOnGpu : public OnTarget {};
INSTANTIATE_TEST_SUITE_P(gpu, ExactAccumulatorsOnGpu,
                         testing::Values(Target{"all", kF32, 1, {}, GpuRunner::why_unavailable}),
                         testing::PrintToStringParamName());

TEST_P(ExactAccumulatorsOnGpu, MatchTheReference) { expect_exact_sums_of_every_format(OnGpu{}); }

}  // namespace
}  // namespace strew::test
