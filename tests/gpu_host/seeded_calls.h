// Calls of every kind that a GPU chooses a strategy for, on tensors that have made-up addresses.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "strew/ops/ops.h"

namespace strew::test {

struct SeededCall {
  std::string description;
  // It sets `chosen` to the strategy that runs.
  std::function<Status(const Context& context, Strategy* chosen)> make;
};

// The same calls on every run. Each fits the memory of the smallest card.
std::vector<SeededCall> seeded_calls(int count);

}  // namespace strew::test
