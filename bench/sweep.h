// Many shapes away from the named workloads, to find where the choice of strategy is poor.
#pragma once

#include <ostream>
#include <vector>

#include "strew/bench/report.h"
#include "strew/bench/workloads.h"

namespace strew::bench {

// The same on every machine. A shorter sweep is the start of a longer one.
std::vector<Workload> sweep_workloads(int count);

// The same widths and dtypes for each file, as far as memory allows.
void add_shapes_for(const IndexFile& file, std::vector<Workload>& workloads);

// The shapes on which a forced strategy beats the automatic choice by 15%, worst first.
void write_poor_choices(std::ostream& stream, const Report& report);

}  // namespace strew::bench
