// The benchmark's results as JSON, for the scripts that add peers, draw charts and fit cost models.
// docs/performance.md lists the fields.
#pragma once

#include <ostream>

#include "strew/bench/report.h"

namespace strew::bench {

void write_json(std::ostream& stream, const Report& report);

}  // namespace strew::bench
