// The entry points of the GPU back end's typed kernels, and the choice among its strategies.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/policies.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/queue.h"

namespace strew::detail::gpu {

Strategy choose_strategy(const vendor::Properties& device, const Problem& problem);

// Defined in one translation unit for each T.
template <class T>
void scatter(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena);

// For problems whose values are the constant 1.
void count(Queue& queue, const Problem& problem, Strategy strategy);

// How many elements the accumulators span, gaps between rows included. Privatized names each with
// 32 bits.
inline std::int64_t accumulator_span(const Problem& problem) {
  if (!problem.in_place()) return problem.out_elements();
  return (problem.batches - 1) * problem.out.batch_stride +
         (problem.slots - 1) * problem.out.row_stride + problem.width;
}

inline bool can_privatize(const Problem& problem) { return accumulator_span(problem) <= kMaxSlots; }

}  // namespace strew::detail::gpu
