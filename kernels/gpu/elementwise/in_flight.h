// Runs an elementwise kernel in stages, so that the loads of several places are in flight together.
// With one narrow load for each thread, a card would reach only half of its bandwidth.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/gpu/primitives/divisor.h"
#include "strew/kernels/gpu/runtime/queue.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail::gpu {

// For a grid of under 2^31 places.
struct FlatGrid {
  explicit FlatGrid(Grid grid)
      : size(static_cast<std::uint32_t>(grid.size())), rows(grid.rows), width(grid.width) {}

  std::uint32_t size;
  Divisor rows;
  Divisor width;

  [[nodiscard]] __device__ Place place(std::uint32_t number) const {
    const std::uint32_t column = width.take_from(number);
    const std::uint32_t row = rows.take_from(number);
    return {number, row, column};
  }
};

inline std::int64_t threads_in_flight(Grid grid, int places_each) {
  return ceil_div<std::int64_t>(grid.size(), places_each * kBlockThreads) * kBlockThreads;
}

// A block owns consecutive places, and a thread kInFlight of them, a block's size apart. Stages are
// load(place), which returns what it loaded; follow(place, loaded), for loads that depend on those;
// and store(place, loaded), which returns false to leave a place to their generic `body`.
template <class Stages>
__global__ void __launch_bounds__(kBlockThreads)
    visit_in_stages(LaunchPredicate predicate, const Stages stages, const FlatGrid grid,
                    FaultRecord faults) {
  if (!predicate.wait_and_test()) return;
  const std::uint32_t first = blockIdx.x * (Stages::kInFlight * kBlockThreads) + threadIdx.x;
  Place places[Stages::kInFlight];
  decltype(stages.load(Place{})) loaded[Stages::kInFlight];
#pragma unroll
  for (int i = 0; i < Stages::kInFlight; ++i) {
    places[i] = grid.place(std::min(first + i * kBlockThreads, grid.size - 1));
    loaded[i] = stages.load(places[i]);
  }
#pragma unroll
  for (int i = 0; i < Stages::kInFlight; ++i) stages.follow(places[i], loaded[i]);
  unsigned left = 0;
#pragma unroll
  for (int i = 0; i < Stages::kInFlight; ++i) {
    if (first + i * kBlockThreads < grid.size && !stages.store(places[i], loaded[i]))
      left |= 1U << i;
  }
#pragma unroll 1
  for (std::uint32_t number = first; left != 0; left /= 2, number += kBlockThreads) {
    if (left % 2 != 0) stages.body(grid.place(number), faults);
  }
}

// Returns false for a grid that is too large to number in 31 bits.
template <class Stages>
bool launch_in_stages(Queue& queue, Grid grid, const Stages& stages) {
  if (grid.size() > INT32_MAX) return false;
  queue.launch(visit_in_stages<Stages>, threads_in_flight(grid, Stages::kInFlight), {}, stages,
               FlatGrid(grid), queue.faults());
  return true;
}

}  // namespace strew::detail::gpu
