// The warp algorithms on simulated lanes, which reaches what no NVIDIA GPU can: 64 lanes, and
// matching without an instruction.
#include "strew/atomics/warp.h"

#include <gtest/gtest.h>
#include <pthread.h>

#include <array>
#include <cmath>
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

// Calls body(warp) for each active lane, all at once.
template <class Body>
void on_lanes(std::uint64_t active, Body body) {
  Wires wires{active, {}, {}};
  pthread_barrier_init(&wires.barrier, nullptr, SimulatedWarp::count(active));
  std::vector<std::thread> threads;
  for (unsigned lane = 0; lane < 64; ++lane) {
    if (active >> lane & 1) threads.emplace_back(body, SimulatedWarp(wires, lane));
  }
  for (std::thread& thread : threads) thread.join();
  pthread_barrier_destroy(&wires.barrier);
}

// Lane i offers 2^i, so the sum of a group names its lanes.
void expect_groups(std::uint64_t active, const std::vector<std::uint64_t>& keys) {
  std::vector<std::uint64_t> sent(64);
  on_lanes(active, [&](const SimulatedWarp& warp) {
    std::uint64_t value = std::uint64_t{1} << warp.lane();
    const auto peers = detail::peers_of(warp, keys[warp.lane()]);
    if (detail::reduce_peers(warp, peers, detail::op::Add{}, value)) sent[warp.lane()] = value;
  });

  std::map<std::uint64_t, std::uint64_t> groups;
  for (unsigned lane = 0; lane < 64; ++lane) {
    if (active >> lane & 1) groups[keys[lane]] |= std::uint64_t{1} << lane;
  }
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

// Lanes 2 to 61 update cell lane % 3 with value_of(lane), so each cell has 20 of them.
template <class Op, class T, class ValueOf>
std::array<T, 3> after_updates(T start, ValueOf value_of) {
  std::array<T, 3> cells = {start, start, start};
  on_lanes(0x3FFFFFFFFFFFFFFC, [&](const SimulatedWarp& warp) {
    const auto lane = static_cast<int>(warp.lane());
    detail::update_by_peers<MemoryScope::device>(warp, Op{}, &cells[lane % 3], T(value_of(lane)));
  });
  return cells;
}

// Added one at a time, the ones would all be lost to rounding.
TEST(Warp, NarrowVectorsAreSummedInF32) {
  using Pair = detail::Pack<bf16, 2>;
  const auto sums = after_updates<detail::op::Add>(
      Pair{{bf16(512), bf16(0)}}, [](int lane) { return Pair{{bf16(1), bf16(lane % 3)}}; });
  for (int cell = 0; cell < 3; ++cell) {
    EXPECT_EQ(static_cast<float>(sums[cell].at[0]), 532);
    EXPECT_EQ(static_cast<float>(sums[cell].at[1]), 20 * cell);
  }
}

TEST(Warp, EachLaneOfAVectorHasItsOwnExtreme) {
  using Pair = detail::Pack<double, 2>;
  const auto largest = after_updates<detail::op::Max>(
      Pair{{-99, -99}}, [](double lane) { return Pair{{lane, lane == 8 ? NAN : -lane}}; });
  EXPECT_EQ((std::array{largest[0].at[0], largest[1].at[0], largest[2].at[0], largest[0].at[1],
                        largest[1].at[1]}),
            (std::array<double, 5>{60, 61, 59, -3, -4}));
  EXPECT_TRUE(std::isnan(largest[2].at[1]));
}

TEST(Warp, NarrowIntegersKeepTheirSign) {
  const auto least =
      after_updates<detail::op::Min>(std::int8_t{-30}, [](int lane) { return 30 - lane; });
  EXPECT_EQ(least, (std::array<std::int8_t, 3>{-30, -31, -30}));
}

}  // namespace
}  // namespace strew::test
