// Histograms and bincount: scatters of the constant 1.
#include <cstdint>
#include <variant>

#include "strew/kernels/gpu/atomic/atomic.h"
#include "strew/kernels/gpu/atomic/by_atomics.h"
#include "strew/kernels/gpu/atomic/tables/sample_updates.h"

namespace strew::detail::gpu {
namespace {

using Count = Sum<std::int64_t>;

template <class Cells>
void count_samples(Queue& queue, const Problem& problem, Strategy strategy, const void* samples,
                   const Cells& cells) {
  auto* const out = static_cast<std::int64_t*>(problem.out.data);
  const SampleUpdates updates(problem, samples, cells);
  if (strategy == Strategy::direct)
    return run_direct<Count>(queue, problem, updates, {out}, /*aggregates=*/false);
  run_privatized<Count, BlockCount>(queue, {1, problem.updates, 1}, cells.count(), updates,
                                    [&](unsigned /*columns*/) { return updates; }, {out});
}

// The bins of samples, as the source of slots that sort/tile_sort.h describes.
template <class T>
struct SampleSlots {
  const T* samples;
  BinCells<T> cells;

  template <int N>
  __device__ void read(std::int64_t first, int count, Slot nowhere, Slot (&slots)[N]) const {
    T loaded[N];
    load_strided(samples + first, count, loaded);
    const auto bin_all = [&](auto bin) {
#pragma unroll
      for (int i = 0; i < N; ++i) {
        const Slot slot = bin(loaded[i]);
        slots[i] = slot != cells.count() && i * kTileStride < count ? slot : nowhere;
      }
    };
    if (cells.has_quick_cell()) return bin_all([&](T sample) { return cells.quick_cell(sample); });
    bin_all([&](T sample) { return cells.cell(sample); });
  }
};

template <class T>
void count_in_bins(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  const auto& map = problem.get<BinMap>();
  const SampleSlots<T> slots{static_cast<const T*>(map.samples), {map.bins}};
  const auto in_one_pass = [&] {
    count_samples(queue, problem, strategy, map.samples, slots.cells);
  };
  if (strategy != Strategy::partitioned) return in_one_pass();
  const Partition partition(queue.properties(), problem, table_needs<BlockCount>(Unsplit{}), arena);
  if (arena.measuring()) return;
  partition.sort(queue, slots);
  partition.reduce<Count, BlockCount, One>(queue, {static_cast<std::int64_t*>(problem.out.data)},
                                           problem.out.row_stride, in_one_pass);
}

}  // namespace

void count(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  if (arena.measuring() && strategy != Strategy::partitioned) return;
  if (const auto* const bytes = problem.get_if<ByteMap>()) {
    count_samples(queue, problem, strategy, bytes->samples, PatternCells{bytes->slot_of});
  } else if (const auto* const map = problem.get_if<BinMap>()) {
    visit_dtype(map->dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      if constexpr (sizeof(T) > 1 && is_value_type<T>)
        count_in_bins<T>(queue, problem, strategy, arena);
    });
  } else {
    run_by_atomics<Count, BlockCount, One>(queue, problem, strategy, problem.out.as<std::int64_t>(),
                                           arena);
  }
}

}  // namespace strew::detail::gpu
