#include <cstdint>
#include <variant>

#include "strew/kernels/common/elementwise/kernel.h"
#include "strew/kernels/gpu/elementwise/elementwise.h"
#include "strew/kernels/gpu/elementwise/typed.h"
#include "strew/kernels/gpu/primitives/for_each_place.h"

namespace strew::detail::gpu {

void run_elementwise(Queue& queue, const ElementwiseKernel& kernel) {
  // A kernel with a predicate seldom has work, and one wave of blocks returns soonest.
  const std::int64_t waves =
      kernel.only_if.flag != nullptr ? 1 : queue.properties().tuning.launches.elementwise_waves;
  const auto launch = [&](const auto& body) {
    if (!launch_typed(queue, kernel.grid, body)) for_each_place(queue, kernel.grid, body, waves);
  };
  queue.only_if(kernel.only_if, [&] { std::visit(launch, kernel.body); });
}

}  // namespace strew::detail::gpu
