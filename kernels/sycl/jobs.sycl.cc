#include <cstdint>
#include <variant>

#include "strew/kernels/common/jobs.h"
#include "strew/kernels/sycl/direct.h"

namespace strew::detail::on_sycl {

void run_job(Queue& queue, const Job& job) {
  const auto launch = [&queue, grid = job.grid](const auto& body) {
    queue.for_each(grid.size(), [grid, body, faults = queue.faults()](std::int64_t number) {
      body(grid.place(number), faults);
    });
  };
  std::visit(launch, job.body);
}

}  // namespace strew::detail::on_sycl
