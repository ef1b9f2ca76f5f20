// The host must plan for the code that the card has loaded, which may be that of an older card.
#ifdef __CUDACC__

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <string>

#include "strew/bench/support/gpu.h"
#include "strew/kernels/gpu/runtime/device.h"
#include "strew/tests/support/backends.h"

namespace strew::test {
namespace {

// One thread writes the architecture that chose this build's branches.
__global__ void write_architecture([[maybe_unused]] int* architecture) {
#ifdef __CUDA_ARCH__
  *architecture = __CUDA_ARCH__ / 10;
#endif
}

class CudaCode : public BackendTest {
 protected:
  void SetUp() override { open(gpu_backend()); }
};

TEST_F(CudaCode, HasHoppersFeaturesOnlyIfItWasCompiledForThem) {
  const support::Array<int> written(device(), 1);
  write_architecture<<<1, 1>>>(written.data());
  ASSERT_EQ(cudaGetLastError(), cudaSuccess);
  const int architecture = written.to_host()[0];

  detail::gpu::Device* current = nullptr;
  ASSERT_FALSE(detail::gpu::Device::current(&current));
  const detail::gpu::Properties& card = current->properties();
  std::cout << card.name << " (" << card.architecture << ") runs compute_" << architecture
            << " code, with vector atomics " << (card.has_vector_atomics ? "on" : "off")
            << " and dependent launch " << (card.has_dependent_launch ? "on" : "off") << '\n';

  EXPECT_EQ(card.has_vector_atomics, architecture >= 90);
  EXPECT_EQ(card.has_dependent_launch, architecture >= 90 && CUDART_VERSION >= 12030);
  if (const char* const expected = std::getenv("STREW_EXPECTED_CODE")) {
    EXPECT_EQ("compute_" + std::to_string(architecture), expected);
  }
}

}  // namespace
}  // namespace strew::test

#endif
