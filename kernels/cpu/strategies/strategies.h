// The CPU strategies. None uses atomics on data: each slot has one writer at a time.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/fault.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/primitives/machine.h"
#include "strew/kernels/types/policies.h"

namespace strew::detail::cpu {

Fault run_direct(const Machine& machine, const Problem& problem, Arena& arena);
Fault run_privatized(const Machine& machine, const Problem& problem, Arena& arena);
Fault run_partitioned(const Machine& machine, const Problem& problem, Arena& arena);

// How many private copies of the output to make: one for each thread, unless the updates are too
// few.
int private_copies(const Machine& machine, const Problem& problem);

// Whether run_privatized takes this fused problem.
bool can_fuse_in_tables(const Problem& problem);

// Privatized, for a problem that counts.
Fault run_counting(const Machine& machine, const Problem& problem, Arena& arena);

// Whether run_direct takes this fused problem.
bool can_gather_directly(const Problem& problem);

// Privatized, for an index with an entry for each element. suits_panels() says whether it applies.
bool suits_panels(const Machine& machine, const Problem& problem);
Fault run_by_element(const Machine& machine, const Problem& problem, Arena& arena);

// With `may_sort` this is the grouped strategy, and without it the segmented one.
Fault run_segmented(const Machine& machine, const Problem& problem, bool may_sort, Arena& arena);

// The same for a problem that has an epilogue, whose slot map may be Bags.
Fault run_finished_segments(const Machine& machine, const Problem& problem, bool may_sort,
                            Arena& arena);

// How many tasks those two divide the work into.
std::int64_t count_segment_tasks(const Machine& machine, const Problem& problem);

// Direct, for batches of scalars that share an index. suits_interleaving() says whether it applies.
bool suits_interleaving(const Machine& machine, const Problem& problem);
Fault run_interleaved(const Machine& machine, const Problem& problem, Arena& arena);

}  // namespace strew::detail::cpu
