// The entry points of the GPU back end's typed kernels, and the choice among its strategies.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/policies.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/buckets.h"
#include "strew/kernels/gpu/queue.h"

namespace strew::detail::gpu {

Strategy choose_strategy(const vendor::Properties& device, const Problem& given);
bool prefers_special_form(const vendor::Properties& device, const Problem& problem,
                          Strategy requested);

// Defined in one translation unit for each T.
template <class T>
void scatter(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena);

// For RoundedRuns. Defined in one translation unit for each float T.
template <class T>
void round_runs(Queue& queue, const Problem& problem, bool may_sort, Arena& arena);

// For IntoDoubles, IntoEstimates and IntoDigits.
void sum_into_table(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena);

// For problems whose values are the constant 1.
void count(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena);

void run_job(Queue& queue, const Job& job);
void run_copy(Queue& queue, const StridedCopy& copy);

// How many bits tell apart the words of one element.
inline int word_bits(int words) { return words == 1 ? 0 : 32 - __builtin_clz(words - 1); }

// A block names each cell, and counts, with 32 bits.
inline bool can_privatize(const vendor::Properties& device, const Problem& problem) {
  const bool counts_fit = !problem.counts || problem.updates >> 31 < device.multiprocessors;
  return counts_fit && problem.accumulator_span() <= kMaxSlots >>
                           word_bits(ceil_div<int>(problem.cell_size(), 8));
}

// A partitioned problem may turn out to be privatized.
inline bool fits_buckets(const vendor::Properties& device, const Problem& problem) {
  return can_privatize(device, problem) && problem.slots <= kMaxPartitionedSlots;
}

}  // namespace strew::detail::gpu
