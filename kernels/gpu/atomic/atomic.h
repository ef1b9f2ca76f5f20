// The entry points of the strategies that use atomics: direct, privatized and partitioned.
#pragma once

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/queue.h"
#include "strew/kernels/types/policies.h"

namespace strew::detail::gpu {

// Defined in one translation unit for each T.
template <class T>
void scatter_by_atomics(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena);

// For a source of Ones: histograms and bincount.
void count(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena);

// Privatized, for a GridMap that can_bin_in_reduction() accepts.
void reduce_in_grid(Queue& queue, const Problem& problem);

// For a Centring of f32 or f64, into an output that is packed as its centres are.
void sum_centred_by_atomics(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena);

// For an ArgReduce that can_pack_keys() accepts.
void arg_reduce_by_atomics(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena);

}  // namespace strew::detail::gpu
