// Finds the distinct keys, and ranks every key among them.
//
// Each thread passes its share of the keys through a direct-mapped cache, and lists those that
// miss. Only the lists are sorted. Keys that repeat then cost one lookup each, and since nothing
// probes or grows, the worst that any keys can cost is a sort of them all.
#pragma once

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/fault.h"
#include "strew/kernels/common/unique.h"
#include "strew/kernels/cpu/primitives/machine.h"

namespace strew::detail::cpu {

Fault run_unique(const Machine& machine, const UniqueProblem& problem, Arena& arena);

}  // namespace strew::detail::cpu
