#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "strew/kernels/gpu/partition.h"

namespace strew::detail::gpu {
namespace {

__global__ void __launch_bounds__(kBlockThreads) start_cursors(const Buckets buckets) {
  buckets.ends[threadIdx.x] = sum_before(buckets.sizes[threadIdx.x]);
}

// The updates that were left out leave room at the end, which must name no slot.
__global__ void __launch_bounds__(kBlockThreads) drop_rest(const Buckets buckets) {
  for (std::int64_t i = buckets.ends[kMaxBuckets - 1] + thread_number(); i < buckets.updates;
       i += thread_count()) {
    buckets.slots[i] = buckets.dropped;
  }
}

}  // namespace

void open_buckets(Queue& queue, const Buckets& buckets) {
  queue.launch(start_cursors, kBlockThreads, {}, buckets);
}

Problem partition_rows(Queue& queue, const Problem& problem, Arena& arena) {
  // Few buckets make long stretches to write. Several are in use at once, and must fit in L2.
  const std::int64_t acc_row_bytes = problem.width * problem.cell_size();
  const Partition partition(
      problem, std::max<std::int64_t>(queue.properties().l2_bytes / 16 / acc_row_bytes, 1), arena);
  const std::size_t size = size_of(problem.dtype);
  const std::size_t piece = std::min<std::size_t>(size, 4);
  const Cargo cargo{static_cast<const std::byte*>(problem.values.data),
                    static_cast<std::byte*>(arena.take(problem.value_elements(), size)),
                    problem.values.row_stride * static_cast<std::int64_t>(size),
                    problem.row_bytes() / static_cast<std::int64_t>(piece), piece};
  if (!arena.measuring()) {
    const Buckets buckets = partition.run<true>(queue, IndexSlots{queue.index_of(problem)}, cargo);
    queue.launch(drop_rest, queue.striding_threads(problem.updates), {}, buckets);
  }
  Problem partitioned = problem;
  partitioned.values = {cargo.to, 0, problem.width};
  partitioned.map = IndexMap{partition.buckets().slots, /*is_64_bit=*/false, Bounds::drop};
  return partitioned;
}

}  // namespace strew::detail::gpu
