// Faults that are planted in small kernels, which the simulated GPU must catch. Each kernel also
// has a right form, which must pass.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <set>
#include <vector>

#include "strew/atomics/atomics.h"
#include "strew/bench/reproducible/platforms.h"
#include "strew/tests/simulated/card.h"

namespace strew::test {
namespace {

using detail::NativeWarp;
using Words = std::vector<unsigned>;

constexpr unsigned kThreads = 256;

// Returns what the kernel leaves in one word for each thread, which starts at zero.
template <class... Parameters, class... Arguments>
Words run(void (*kernel)(unsigned*, Parameters...), unsigned blocks, Arguments... arguments) {
  const support::Buffer<support::OnGpu, unsigned> out(Words(std::size_t{blocks} * kThreads));
  support::launch(kernel, blocks, kThreads, out.data(), arguments...);
  return out.to_host();
}

// Each warp sums its threads' numbers by a butterfly over `lanes` lanes, and its first lane adds
// that to the total.
__global__ void sum_numbers(unsigned* total, unsigned lanes) {
  unsigned sum = threadIdx.x;
  for (unsigned distance = 1; distance < lanes; distance *= 2)
    sum += NativeWarp::whole().shuffle(sum, NativeWarp::lane() ^ distance);
  if (NativeWarp::lane() == 0) atomic_add(total, sum);
}

TEST(Simulator, CatchesAnAssumedNumberOfLanes) {
  constexpr unsigned kSum = kThreads * (kThreads - 1) / 2;
  const unsigned lanes = simulated::card().lanes;
  EXPECT_EQ(run(sum_numbers, 1, lanes)[0], kSum);
  EXPECT_NE(run(sum_numbers, 1, lanes == 64 ? 32 : 64)[0], kSum);
}

// Each thread takes the number of the thread at `distance`, through shared memory.
__global__ void swap_numbers(unsigned* out, unsigned distance, bool has_barrier) {
  __shared__ unsigned numbers[kThreads];
  const unsigned number = blockIdx.x * kThreads + threadIdx.x;
  numbers[threadIdx.x] = number;
  if (has_barrier) __syncthreads();
  out[number] = numbers[threadIdx.x ^ distance] ^ distance;
}

TEST(Simulator, CatchesAMissingBarrierBetweenWarpsAndWithinOne) {
  Words expected(std::size_t{2} * kThreads);
  std::iota(expected.begin(), expected.end(), 0);
  for (const unsigned distance : {1U, 128U}) {
    EXPECT_EQ(run(swap_numbers, 2, distance, true), expected);
    EXPECT_NE(run(swap_numbers, 2, distance, false), expected);
  }
}

// Each thread adds one to a count, in one step or in two.
__global__ void count_threads(unsigned* count, bool is_atomic) {
  is_atomic ? atomic_add(count, 1) : atomic_store(count, atomic_load(count) + 1);
}

TEST(Simulator, CatchesAnUpdateThatIsNotAtomic) {
  EXPECT_EQ(run(count_threads, 1, true)[0], kThreads);
  EXPECT_LT(run(count_threads, 1, false)[0], kThreads);
}

// Each thread writes the place at which it came.
__global__ void take_places(unsigned* places, unsigned* next) {
  places[blockIdx.x * kThreads + threadIdx.x] = atomic_fetch_inc(next);
}

TEST(Simulator, ShufflesBlocksAndThreadsTheSameWayEachTime) {
  constexpr unsigned kBlocks = 16;
  const auto places = [] {
    const support::Buffer<support::OnGpu, unsigned> next(Words(1));
    return run(take_places, kBlocks, next.data());
  };
  const Words first = places();
  EXPECT_EQ(places(), first);
  EXPECT_EQ(std::set(first.begin(), first.end()).size(), first.size());
  EXPECT_FALSE(std::is_sorted(first.begin(), first.begin() + kThreads));
  Words by_block;
  for (unsigned block = 0; block < kBlocks; ++block) by_block.push_back(first[block * kThreads]);
  EXPECT_FALSE(std::is_sorted(by_block.begin(), by_block.end()));
}

// Each thread counts the lanes that took its branch. Every fourth thread has returned.
__global__ void count_active_lanes(unsigned* counts) {
  if (threadIdx.x % 4 == 3) return;
  if (threadIdx.x % 4 == 0) {
    counts[threadIdx.x] = NativeWarp::count(NativeWarp::active().ballot(true));
  } else {
    counts[threadIdx.x] = NativeWarp::count(NativeWarp::active().ballot(true));
  }
}

TEST(Simulator, KeepsDivergentLanesApart) {
  const Words counts = run(count_active_lanes, 1);
  const unsigned lanes = simulated::card().lanes;
  const unsigned expected[] = {lanes / 4, lanes / 2, lanes / 2, 0};
  for (unsigned i = 0; i < kThreads; ++i) ASSERT_EQ(counts[i], expected[i % 4]) << "thread " << i;
}

// The first `voters` lanes of each warp vote, and then the whole block meets.
__global__ void vote_and_meet(unsigned* out, unsigned voters) {
  if (NativeWarp::lane() < voters) out[threadIdx.x] = NativeWarp::whole().ballot(true) != 0 ? 1 : 0;
  __syncthreads();
}

TEST(SimulatorDeathTest, CatchesAVoteThatSomeLanesMiss) {
  EXPECT_EQ(run(vote_and_meet, 1, simulated::card().lanes), Words(kThreads, 1));
  EXPECT_DEATH(run(vote_and_meet, 1, 16), "deadlock");
}

// Each thread writes one word of global memory, and one of shared memory.
__global__ void write_words(unsigned* out, unsigned global_offset, unsigned shared_offset) {
  __shared__ unsigned words[kThreads];
  words[threadIdx.x + shared_offset] = 1;
  __syncthreads();
  out[threadIdx.x + global_offset] = words[threadIdx.x];
}

TEST(SimulatorDeathTest, CatchesAWritePastAnArray) {
  EXPECT_EQ(run(write_words, 1, 0, 0), Words(kThreads, 1));
  EXPECT_DEATH(run(write_words, 1, 1, 0), "heap-buffer-overflow");
  EXPECT_DEATH(run(write_words, 1, 0, 1), "out of bounds|global-buffer-overflow");
}

}  // namespace
}  // namespace strew::test
