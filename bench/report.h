// The benchmark's results, as a table and as JSON.
#pragma once

#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

#include "strew/bench/workloads.h"

namespace strew::bench {

struct Timing {
  std::string contender;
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
  bool on_gpu;
  double read_gb_per_s;
  double copy_gb_per_s;
  int runs;
  std::vector<Result> results;
};

void write_table(std::ostream& stream, const Report& report);

// For results in pairs, of which the second has more updates.
void write_growth(std::ostream& stream, const Report& report);

void write_json(std::ostream& stream, const Report& report);

}  // namespace strew::bench
