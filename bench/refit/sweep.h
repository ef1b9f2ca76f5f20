// The benchmark's sweep, as problems and the time that each strategy took on them.
#pragma once

#include <istream>
#include <map>
#include <vector>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/tuning/properties.h"
#include "strew/kernels/types/policies.h"

namespace strew::refit {

struct Shape {
  detail::Problem problem;                  // Its tensors have no memory, only an alignment.
  std::map<Strategy, double> milliseconds;  // Of each strategy that the choice could have been.
};

struct Sweep {
  detail::gpu::Properties card;  // With the table that it has today.
  std::vector<Shape> shapes;
};

// Reads what `bench --sweep N --json FILE` wrote on a GPU. It throws on anything else.
Sweep read_sweep(std::istream& json);

}  // namespace strew::refit
