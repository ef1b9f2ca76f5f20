// The entry points of the GPU back end's typed kernels, and the choice among its strategies.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/policies.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/queue.h"

namespace strew::detail::gpu {

Strategy choose_strategy(const vendor::Properties& device, const Problem& problem);

// Defined in one translation unit for each T.
template <class T>
void scatter(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena);

// For problems whose values are the constant 1.
void count(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena);

void run_job(Queue& queue, const Job& job);

// A block names each cell, and counts, with 32 bits.
inline bool can_privatize(const vendor::Properties& device, const Problem& problem) {
  const bool counts_fit = !problem.counts || problem.updates >> 31 < device.multiprocessors;
  return counts_fit && problem.accumulator_span() <= kMaxSlots;
}

}  // namespace strew::detail::gpu
