// The benchmark's results, and the tables that show them.
#pragma once

#include <cstddef>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "strew/bench/support/device.h"
#include "strew/bench/workloads.h"

namespace strew::bench {

struct Timing {
  std::string contender;
  Strategy forced;  // This is `automatic` unless the contender forces a strategy.
  double milliseconds;
  bool right;
};

struct Result {
  Workload workload;
  Strategy strategy;
  double floor_milliseconds;
  std::size_t scratch_bytes;
  std::vector<Timing> timings;  // Strew's automatic choice comes first.
};

struct Report {
  std::string device;
  std::optional<support::GpuProperties> gpu;
  double read_gb_per_s;
  double copy_gb_per_s;
  int runs;
  bool is_sweep;
  std::vector<Result> results;
};

void write_table(std::ostream& stream, const Report& report);

// The results must come in pairs: one workload with fewer updates, and then with more.
void write_growth(std::ostream& stream, const Report& report);

}  // namespace strew::bench
