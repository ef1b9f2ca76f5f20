#include <gtest/gtest.h>

#include <cstdint>

#include "strew/atomics/atomics.h"
#include "strew/tests/reproducible/device_suite.h"

namespace strew::test {

INSTANTIATE_TYPED_TEST_SUITE_P(gpu, Passes, support::OnGpu, );

namespace {

constexpr unsigned kBins = 37;
constexpr unsigned kMaxReplicas = 4;

using View = ReproducibleView<float>;

// In both kernels, a thread owns the updates that are a whole grid apart.

// The lanes take different ways to the view, so only some of a warp aggregate.
__global__ void add_by_warps(const Update<float>* updates, std::int64_t count, View out) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    if (i % 5 == 0) {
      atomicAdd(&out[updates[i].slot], updates[i].value);
    } else {
      warp_atomic_add(out + updates[i].slot, updates[i].value);
    }
  }
}

// A block keeps its sums in shared memory.
__global__ void add_by_blocks(const Update<float>* updates, std::int64_t count, View out,
                              unsigned replicas) {
  __shared__ BlockSum<View>::Storage storage[kBins * kMaxReplicas];
  const BlockSum<View> local(out, storage, kBins, replicas);
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    local.add(updates[i].slot, updates[i].value);
  }
  local.flush();
}

template <class Platform>
class Kernels : public PlatformTest<Platform> {
 protected:
  // Each launch has another shape, and most end in a partial warp.
  unsigned blocks() { return 1 + random_.below(200); }
  unsigned threads() { return 1 + random_.below(256); }

 private:
  Random random_{1};
};
TYPED_TEST_SUITE_P(Kernels);

TYPED_TEST_P(Kernels, WarpAggregationKeepsTheBits) {
  for (const std::int64_t slots : {std::int64_t{kBins}, kSlots}) {
    this->expect_view_to_match_reference(
        kUpdates, slots, [this](const Update<float>* updates, std::int64_t count, View out) {
          support::launch(add_by_warps, this->blocks(), this->threads(), updates, count, out);
        });
  }
}

TYPED_TEST_P(Kernels, BlockSumKeepsTheBits) {
  for (const unsigned replicas : {1U, kMaxReplicas}) {
    this->expect_view_to_match_reference(
        kUpdates, kBins, [&](const Update<float>* updates, std::int64_t count, View out) {
          support::launch(add_by_blocks, this->blocks(), this->threads(), updates, count, out,
                          replicas);
        });
  }
}

// With this many updates, a block's tile has several items for each thread.
TYPED_TEST_P(Kernels, LongTilesKeepTheBits) {
  Random random(2);
  const Updates updates = random_updates(random, SlotLaw::skewed, 3500000, kSlots);
  EXPECT_EQ(patterns_of(this->template sum_reproducibly<float>(updates, kSlots).out),
            expected_sums(updates, kSlots, kUnderOne, kF32));
}

REGISTER_TYPED_TEST_SUITE_P(Kernels, WarpAggregationKeepsTheBits, BlockSumKeepsTheBits,
                            LongTilesKeepTheBits);
INSTANTIATE_TYPED_TEST_SUITE_P(gpu, Kernels, support::OnGpu, );

}  // namespace
}  // namespace strew::test
