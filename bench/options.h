// The benchmark's command line.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "strew/bench/workloads.h"

namespace strew::bench {

inline constexpr const char* kUsage = R"(usage: bench [FLAGS] [WORKLOAD...]

Times the named workloads, or all of them, on the GPU if there is one.

  --cpu          use the CPU even if there is a GPU
  --threads N    CPU threads (default: every available core)
  --max          time scatter_max where the workload is scatter_add
  --exact        time exact sums beside the default ones, on four kinds of values
  --strategies   also time each strategy, forced
  --sweep N      instead, N seeded shapes: lists those on which a forced strategy is better
  --index FILE   adds shapes to the sweep that have this index: whole numbers, as text
  --scaling      instead, how time and scratch memory grow with ten times the updates
  --no-peers     time Strew alone
  --runs N       timed runs of each contender (default: 9)
  --json FILE    where the results go (default: bench.json)
)";

struct Options {
  bool help = false;
  bool cpu = false;
  bool max = false;
  bool exact = false;
  bool strategies = false;
  bool sweep = false;
  bool scaling = false;
  bool peers = true;
  int threads = ThreadPool::available_cores();
  int runs = 9;
  std::string json = "bench.json";
  std::vector<std::unique_ptr<IndexFile>> index_files;
  std::vector<Workload> workloads;
};

// Throws std::invalid_argument.
Options parse_options(const std::vector<std::string>& arguments);

}  // namespace strew::bench
