// The demo's three jobs, each done by a Strew op and checked against a plain loop.
#pragma once

#include <cstdint>
#include <vector>

#include "strew/bench/support/device.h"
#include "strew/examples/demo/graph.h"

namespace strew::demo {

// One call of an op.
struct Measurement {
  const char* op;
  Strategy strategy;
  double milliseconds;
  double bytes;  // The inputs' bytes, plus a read and a write of the output.
  bool matches_plain_loop;
};

struct Analysis {
  static constexpr int kPageRankRounds = 20;

  std::vector<std::int64_t> degrees;
  std::vector<float> ranks;
  std::vector<float> best_neighbour_ranks;
  std::vector<std::int64_t> degree_counts;  // Bin k has the degrees from 2^k to 2^(k+1) - 1.
  std::vector<Measurement> measurements;
};

Analysis analyse(const support::Device& device, const Graph& graph);

}  // namespace strew::demo
