// Calls body(place, faults) for each place in a grid.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/gpu/primitives/thread_layout.h"
#include "strew/kernels/gpu/runtime/queue.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail::gpu {

// A thread owns one column of one batch, and strides down its rows.
template <class Body>
__global__ void __launch_bounds__(kBlockThreads)
    visit_places(LaunchPredicate predicate, const Body body, ThreadLayout layout, std::int64_t rows,
                 FaultRecord faults) {
  if (!predicate.wait_and_test()) return;
  const ThreadLayout::Place place = layout.place();
  if (!place.active) return;
  for (std::int64_t row = place.row; row < rows; row += layout.rows) {
    body({place.batch, row, place.lane}, faults);
  }
}

template <class Body>
void for_each_place(Queue& queue, Grid grid, const Body& body, std::int64_t waves) {
  const std::int64_t threads = waves * queue.striding_threads(grid.size());
  const ThreadLayout layout{
      grid.width, std::clamp<std::int64_t>(threads / (grid.width * grid.batches), 1, grid.rows),
      grid.batches};
  queue.launch(visit_places<Body>, layout.threads(), {}, body, layout, grid.rows, queue.faults());
}

template <class Body>
void for_each_place(Queue& queue, Grid grid, const Body& body) {
  for_each_place(queue, grid, body, queue.properties().tuning.launches.elementwise_waves);
}

}  // namespace strew::detail::gpu
