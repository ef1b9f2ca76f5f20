#include <algorithm>
#include <cstdint>
#include <variant>

#include "strew/kernels/common/jobs.h"
#include "strew/kernels/gpu/pipelines.h"
#include "strew/kernels/gpu/thread_layout.h"

namespace strew::detail::gpu {
namespace {

template <class Body>
__global__ void __launch_bounds__(kBlockThreads)
    for_each_place(Turn turn, const Body body, ThreadLayout layout, std::int64_t rows,
                   FaultRecord faults) {
  if (!turn.take()) return;
  const ThreadLayout::Place place = layout.place();
  if (!place.active) return;
  for (std::int64_t row = place.row; row < rows; row += layout.rows) {
    body({place.batch, row, place.lane}, faults);
  }
}

}  // namespace

void run_job(Queue& queue, const Job& job) {
  // Enough waves to even out the last, and few enough that a thread's divisions are spread thin.
  // A job that is seldom needed should be quick to dismiss.
  constexpr std::int64_t kWaves = 4;
  const Grid& grid = job.grid;
  const std::int64_t threads =
      (job.only_if.flag != nullptr ? 1 : kWaves) * queue.striding_threads(grid.size());
  const ThreadLayout layout{
      grid.width, std::clamp<std::int64_t>(threads / (grid.width * grid.batches), 1, grid.rows),
      grid.batches};
  const auto launch = [&](const auto& body) {
    queue.launch(for_each_place<std::decay_t<decltype(body)>>, layout.threads(), {}, body, layout,
                 grid.rows, queue.faults());
  };
  queue.only_if(job.only_if, [&] { std::visit(launch, job.body); });
}

}  // namespace strew::detail::gpu
