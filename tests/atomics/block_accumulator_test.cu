#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

#include "strew/atomics/atomics.h"
#include "strew/tests/atomics/gpu_runner.h"

namespace strew::test {
namespace {

constexpr unsigned kSlots = 37;
constexpr unsigned kMaxReplicas = 32;

struct Update {
  unsigned slot;
  float value;
};

template <class Accumulator, class T>
__global__ void reduce(const Update* updates, unsigned count, unsigned replicas, T* out) {
  __shared__ typename Accumulator::Storage storage[kSlots * kMaxReplicas];
  const Accumulator local(storage, kSlots, replicas);
  const unsigned threads = blockDim.x * blockDim.y;
  for (unsigned i = blockIdx.x * threads + threadIdx.y * blockDim.x + threadIdx.x; i < count;
       i += gridDim.x * threads) {
    local.add(updates[i].slot, updates[i].value);
  }
  local.flush(out);
}

// The last slot gets no update, and must keep its bits.
template <class Accumulator, class T>
void expect_reduces(const NumberFormat& format, Reduction reduction, unsigned blocks) {
  std::mt19937 random(1);
  std::vector<Update> updates(30011);
  std::vector<Reducer> expected(kSlots, Reducer(format, reduction, format.encode(2)));
  for (Update& update : updates) {
    update = {random() % 2 == 0 ? 0 : static_cast<unsigned>(random() % (kSlots - 1)),
              static_cast<float>(random() % 12) - 5};
    expected[update.slot].add(format.encode(update.value));
  }
  for (const unsigned replicas : {1U, kMaxReplicas}) {
    std::vector<T> out(kSlots, T(2));
    const GpuCopy device_updates(updates);
    const GpuCopy device_out(out);
    support::launch(reduce<Accumulator, T>, blocks, dim3(24, 5), device_updates.data(),
                    updates.size(), replicas, device_out.data());
    device_out.copy_back();
    for (unsigned slot = 0; slot < kSlots; ++slot) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &out[slot], sizeof(T));
      ASSERT_EQ(bits, expected[slot].result()) << format << ' ' << reduction << ", slot " << slot;
    }
  }
}

class BlockAccumulators : public OnTarget {};
INSTANTIATE_TEST_SUITE_P(gpu, BlockAccumulators,
                         testing::Values(Target{"all", kF32, 1, {}, GpuRunner::why_unavailable}),
                         testing::PrintToStringParamName());

TEST_P(BlockAccumulators, MatchTheReference) {
  expect_reduces<BlockSum<float>, float>(kF32, Reduction::sum, 9);
  expect_reduces<BlockSum<long long>, long long>(kI64, Reduction::sum, 9);
  expect_reduces<BlockSum<std::int8_t>, std::int8_t>(kI8, Reduction::sum, 9);
  expect_reduces<BlockMin<int>, int>(kI32, Reduction::min, 9);
  expect_reduces<BlockMax<double>, double>(kF64, Reduction::max, 9);
  expect_reduces<BlockMax<f16>, f16>(kF16, Reduction::max, 9);
}

TEST_P(BlockAccumulators, RoundNarrowSumsOnceForEachBlock) {
  expect_reduces<BlockSum<bf16>, bf16>(kBf16, Reduction::sum, 1);
}

}  // namespace
}  // namespace strew::test
