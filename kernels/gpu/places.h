// Calls body(place, faults) for each place in a grid.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/elements.h"
#include "strew/kernels/gpu/queue.h"
#include "strew/kernels/gpu/thread_layout.h"

namespace strew::detail::gpu {

template <class Body>
__global__ void __launch_bounds__(kBlockThreads)
    visit_places(Turn turn, const Body body, ThreadLayout layout, std::int64_t rows,
                 FaultRecord faults) {
  if (!turn.take()) return;
  const ThreadLayout::Place place = layout.place();
  if (!place.active) return;
  for (std::int64_t row = place.row; row < rows; row += layout.rows) {
    body({place.batch, row, place.lane}, faults);
  }
}

// Enough to even out the last, and few enough that a thread's divisions are spread thin.
inline constexpr std::int64_t kPlaceWaves = 4;

template <class Body>
void for_each_place(Queue& queue, Grid grid, const Body& body, std::int64_t waves = kPlaceWaves) {
  const std::int64_t threads = waves * queue.striding_threads(grid.size());
  const ThreadLayout layout{
      grid.width, std::clamp<std::int64_t>(threads / (grid.width * grid.batches), 1, grid.rows),
      grid.batches};
  queue.launch(visit_places<Body>, layout.threads(), {}, body, layout, grid.rows, queue.faults());
}

}  // namespace strew::detail::gpu
