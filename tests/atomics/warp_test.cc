// The warp algorithms on simulated lanes, which reaches what no NVIDIA GPU can: 64 lanes, and
// matching without an instruction.
#include "strew/atomics/warp.h"

#include <gtest/gtest.h>
#include <pthread.h>

#include <cstdint>
#include <map>
#include <random>
#include <thread>
#include <vector>

namespace strew::test {
namespace {

struct Wires {
  std::uint64_t active;
  pthread_barrier_t barrier;
  std::uint32_t words[64];
};

// One thread for each active lane.
class SimulatedWarp {
 public:
  using Mask = std::uint64_t;

  SimulatedWarp(Wires& wires, unsigned lane) : wires_(wires), lane_(lane) {}

  [[nodiscard]] unsigned lane() const { return lane_; }
  static int count(Mask lanes) { return __builtin_popcountll(lanes); }
  static unsigned lowest(Mask lanes) { return __builtin_ctzll(lanes); }

  [[nodiscard]] Mask ballot(bool vote) const {
    const std::vector<std::uint32_t> votes = exchange(vote);
    Mask lanes = 0;
    for (int lane = 0; lane < 64; ++lane) lanes |= Mask{votes[lane]} << lane;
    return lanes;
  }

  [[nodiscard]] std::uint32_t shuffle(std::uint32_t word, unsigned from) const {
    EXPECT_TRUE(wires_.active >> from & 1);
    return exchange(word)[from];
  }

 private:
  [[nodiscard]] std::vector<std::uint32_t> exchange(std::uint32_t word) const {
    wires_.words[lane_] = word;
    pthread_barrier_wait(&wires_.barrier);
    std::vector<std::uint32_t> all(wires_.words, wires_.words + 64);
    pthread_barrier_wait(&wires_.barrier);
    return all;
  }

  Wires& wires_;
  unsigned lane_;
};

// Lane i offers 2^i, so the sum of a group names its lanes.
void expect_groups(std::uint64_t active, const std::vector<std::uint64_t>& keys) {
  Wires wires{active, {}, {}};
  pthread_barrier_init(&wires.barrier, nullptr, SimulatedWarp::count(active));
  std::vector<std::uint64_t> sent(64);
  std::map<std::uint64_t, std::uint64_t> groups;
  std::vector<std::thread> threads;
  for (unsigned lane = 0; lane < 64; ++lane) {
    if ((active >> lane & 1) == 0) continue;
    groups[keys[lane]] |= std::uint64_t{1} << lane;
    threads.emplace_back([&, lane] {
      const SimulatedWarp warp(wires, lane);
      std::uint64_t value = std::uint64_t{1} << lane;
      const auto peers = detail::peers_of(warp, keys[lane]);
      if (detail::reduce_peers(warp, peers, detail::op::Add{}, value)) sent[lane] = value;
    });
  }
  for (std::thread& thread : threads) thread.join();
  pthread_barrier_destroy(&wires.barrier);

  std::vector<std::uint64_t> expected(64);
  for (const auto& [key, lanes] : groups) expected[SimulatedWarp::lowest(lanes)] = lanes;
  EXPECT_EQ(sent, expected);
}

TEST(Warp, EachKeySendsOneSumFromItsLowestLane) {
  std::mt19937_64 random(1);
  for (const std::uint64_t active : {~std::uint64_t{0}, std::uint64_t{0xFFFFFFFF}, random(),
                                     random() & random(), std::uint64_t{1} << 63}) {
    for (const std::uint64_t distinct : {1, 2, 7, 1000}) {
      std::vector<std::uint64_t> keys(64);
      // They differ only in the high word.
      for (std::uint64_t& key : keys) key = random() % distinct << 32;
      expect_groups(active, keys);
    }
  }
}

}  // namespace
}  // namespace strew::test
