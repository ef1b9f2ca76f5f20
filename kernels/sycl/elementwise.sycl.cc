#include <cstdint>
#include <variant>

#include "strew/kernels/common/elementwise/kernel.h"
#include "strew/kernels/sycl/direct.h"

namespace strew::detail::on_sycl {

void run_elementwise(Queue& queue, const ElementwiseKernel& kernel) {
  const auto launch = [&queue, grid = kernel.grid](const auto& body) {
    queue.for_each(grid.size(), [grid, body, faults = queue.faults()](std::int64_t number) {
      body(grid.place(number), faults);
    });
  };
  std::visit(launch, kernel.body);
}

}  // namespace strew::detail::on_sycl
