#include <cstdint>
#include <variant>

#include "strew/kernels/common/jobs.h"
#include "strew/kernels/gpu/pipelines.h"
#include "strew/kernels/gpu/places.h"

namespace strew::detail::gpu {

void run_job(Queue& queue, const Job& job) {
  // A job that is seldom needed should be quick to dismiss.
  const std::int64_t waves = job.only_if.flag != nullptr ? 1 : kPlaceWaves;
  const auto launch = [&](const auto& body) { for_each_place(queue, job.grid, body, waves); };
  queue.only_if(job.only_if, [&] { std::visit(launch, job.body); });
}

}  // namespace strew::detail::gpu
