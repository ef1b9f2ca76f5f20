// The sweep: many seeded shapes, which show where the automatic choice of strategy is poor.
#pragma once

#include <ostream>
#include <vector>

#include "strew/bench/report.h"
#include "strew/bench/workloads.h"

namespace strew::bench {

// Returns the same shapes on every machine. A shorter sweep is the start of a longer one.
std::vector<Workload> sweep_workloads(int count);

// Adds shapes with the file's index, at a fixed set of widths and dtypes that fit in memory.
void add_shapes_for(const IndexFile& file, std::vector<Workload>& workloads);

// Lists the shapes on which a forced strategy beats the automatic choice by 15%, worst first.
void write_poor_choices(std::ostream& stream, const Report& report);

}  // namespace strew::bench
