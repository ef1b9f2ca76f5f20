// The benchmark's command line.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "strew/bench/workloads.h"

namespace strew::bench {

struct Options {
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

// Returns nothing if it has printed the help. Throws an exception that says what is wrong with a
// bad command line.
std::optional<Options> parse_options(int argc, const char* const* argv);

}  // namespace strew::bench
