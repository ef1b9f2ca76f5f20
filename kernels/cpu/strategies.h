// The CPU strategies. None uses atomics on data: each slot has one writer at a time.
#pragma once

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/fault.h"
#include "strew/kernels/common/policies.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/machine.h"

namespace strew::detail::cpu {

Strategy choose_strategy(const Machine& machine, const Problem& problem);

Fault run_direct(const Machine& machine, const Problem& problem, Arena& arena);
Fault run_privatized(const Machine& machine, const Problem& problem, Arena& arena);
Fault run_partitioned(const Machine& machine, const Problem& problem, Arena& arena);

// One for each thread, while the updates outweigh them.
int private_copies(const Machine& machine, const Problem& problem);

// Privatized, for a problem that counts.
Fault run_counting(const Machine& machine, const Problem& problem, Arena& arena);

// Whether run_direct takes this fused problem.
bool can_gather_directly(const Problem& problem);

// Privatized, for a problem by element that suits it.
bool suits_panels(const Machine& machine, const Problem& problem);
Fault run_by_element(const Machine& machine, const Problem& problem, Arena& arena);

// Grouped is segmented with leave to sort.
Fault run_segmented(const Machine& machine, const Problem& problem, bool may_sort, Arena& arena);

}  // namespace strew::detail::cpu
