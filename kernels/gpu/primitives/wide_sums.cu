#include <cstdint>

#include "strew/atomics/bits.h"
#include "strew/kernels/gpu/primitives/fill.h"
#include "strew/kernels/gpu/primitives/wide_sums.h"

namespace strew::detail::gpu {
namespace {

// A thread owns one element of the output, and leaves it alone if it has received nothing.
__global__ void __launch_bounds__(kBlockThreads)
    add_to_out(LaunchPredicate predicate, const WideSums sums, float* out) {
  const std::int64_t offset = thread_number();
  if (!predicate.wait_and_test() || offset >= sums.span) return;
  double total = -0.0;
#pragma unroll 8
  for (std::int64_t replica = 0; replica < sums.replicas; ++replica)
    total += sums.data[replica * sums.span + offset];
  if (!same_bits(total, -0.0)) out[offset] = static_cast<float>(out[offset] + total);
}

}  // namespace

void clear_wide_sums(Queue& queue, const WideSums& sums) {
  fill(queue, sums.data, std::int64_t{sums.span} * sums.replicas, -0.0);
}

void add_wide_sums(Queue& queue, const WideSums& sums, float* out) {
  queue.launch(add_to_out, sums.span, {}, sums, out);
}

}  // namespace strew::detail::gpu
