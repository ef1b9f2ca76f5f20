// Histograms and bincount: scatters of the constant 1.
#include <cstdint>
#include <variant>

#include "strew/kernels/gpu/direct.h"
#include "strew/kernels/gpu/indexed_updates.h"
#include "strew/kernels/gpu/partition.h"
#include "strew/kernels/gpu/pipelines.h"
#include "strew/kernels/gpu/privatized.h"
#include "strew/kernels/gpu/sample_updates.h"

namespace strew::detail::gpu {
namespace {

using Count = Sum<std::int64_t>;

// A block takes a stretch of the partitioned slots, and counts each bucket in it in shared memory.
__global__ void __launch_bounds__(kMaxBlockThreads)
    count_buckets(Buckets buckets, unsigned window, Rows<std::int64_t> out) {
  constexpr int kDepth = 8;
  const std::int64_t total = buckets.ends[kMaxBuckets - 1];
  const std::int64_t end = total * (blockIdx.x + 1) / gridDim.x;
  for (std::int64_t begin = total * blockIdx.x / gridDim.x; begin < end;) {
    const Slot bucket = buckets.slots[begin] >> buckets.shift;
    const Slot first = bucket << buckets.shift;
    const std::int64_t stop = std::min<std::int64_t>(buckets.ends[bucket], end);
    const BlockSum<std::uint32_t> counts(shared_memory<std::uint32_t>(), window);
    for (std::int64_t base = begin + threadIdx.x; base < stop; base += kDepth * blockDim.x) {
      Slot slots[kDepth];
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        slots[i] =
            vendor::load_streaming(buckets.slots + std::min(base + i * blockDim.x, stop - 1));
      }
#pragma unroll
      for (int i = 0; i < kDepth && base + i * blockDim.x < stop; ++i) {
        if (slots[i] - first < window) {
          counts.add(slots[i] - first, 1);
        } else {
          atomic_inc(out.row(0, slots[i]));
        }
      }
    }
    counts.flush_to(
        [&](unsigned i, std::uint32_t count) { atomic_add(out.row(0, first + i), count); });
    __syncthreads();
    begin = stop;
  }
}

template <class SlotOf>
void count_partitioned(Queue& queue, const Problem& problem, const SlotOf& slot_of, Arena& arena) {
  const auto window = static_cast<unsigned>(counting_window(queue.properties()));
  const Partition partition(problem, window, arena);
  if (arena.measuring()) return;
  const Buckets buckets = partition.run(queue, slot_of);
  const BlockShape block{kMaxBlockThreads, window * sizeof(std::uint32_t)};
  queue.launch(count_buckets, queue.resident_threads(count_buckets, block), block, buckets, window,
               problem.out.as<std::int64_t>());
}

template <class Updates>
void count_updates(Queue& queue, const Problem& problem, Strategy strategy,
                   const Updates& updates) {
  auto* const out = static_cast<std::int64_t*>(problem.out.data);
  if (strategy == Strategy::privatized) {
    run_privatized<Count, BlockCount>(queue, updates, out);
  } else {
    run_direct<Count>(queue, updates, out);
  }
}

template <class T>
struct SampleSlots {
  using Key = T;
  const T* samples;
  BinCells<T> cells;

  [[nodiscard]] __device__ T load(std::int64_t position) const { return samples[position]; }
  [[nodiscard]] __device__ Slot slot(T sample, std::int64_t /*position*/) const {
    return cells.cell(sample);
  }
};

template <class T>
void count_samples(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  const auto& map = std::get<BinMap>(problem.map);
  const SampleSlots<T> slots{static_cast<const T*>(map.samples), {map.bins}};
  if (strategy == Strategy::partitioned) return count_partitioned(queue, problem, slots, arena);
  count_updates(queue, problem, strategy, SampleUpdates(problem, map.samples, slots.cells));
}

}  // namespace

void count(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  if (arena.measuring() && strategy != Strategy::partitioned) return;
  if (const auto* const bytes = std::get_if<ByteMap>(&problem.map)) {
    count_updates(queue, problem, strategy,
                  SampleUpdates(problem, bytes->samples, PatternCells{bytes->slot_of}));
  } else if (const auto* const map = std::get_if<BinMap>(&problem.map)) {
    visit_dtype(map->dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      if constexpr (sizeof(T) > 1 && is_value_type<T>)
        count_samples<T>(queue, problem, strategy, arena);
    });
  } else if (strategy == Strategy::partitioned) {
    count_partitioned(queue, problem, IndexSlots{queue.index_of(problem)}, arena);
  } else {
    count_updates(queue, problem, strategy,
                  IndexedUpdates<Ones, 4>(queue, problem, {}, problem.out));
  }
}

}  // namespace strew::detail::gpu
