// Histograms and bincount: scatters of the constant 1.
#include <cstdint>
#include <variant>

#include "strew/kernels/gpu/direct.h"
#include "strew/kernels/gpu/indexed_updates.h"
#include "strew/kernels/gpu/pipelines.h"
#include "strew/kernels/gpu/privatized.h"
#include "strew/kernels/gpu/sample_updates.h"

namespace strew::detail::gpu {
namespace {

using Count = Sum<std::int64_t>;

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

template <class Cells>
void count_samples(Queue& queue, const Problem& problem, Strategy strategy, const void* samples,
                   const Cells& cells) {
  count_updates(queue, problem, strategy, SampleUpdates(problem, samples, cells));
}

}  // namespace

void count(Queue& queue, const Problem& problem, Strategy strategy) {
  if (const auto* const bytes = std::get_if<ByteMap>(&problem.map)) {
    count_samples(queue, problem, strategy, bytes->samples, PatternCells{bytes->slot_of});
  } else if (const auto* const map = std::get_if<BinMap>(&problem.map)) {
    visit_dtype(map->dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      if constexpr (sizeof(T) > 1) {
        count_samples(queue, problem, strategy, map->samples, BinCells<T>{map->bins});
      }
    });
  } else {
    count_updates(queue, problem, strategy,
                  IndexedUpdates<Ones, 4>(queue, problem, {}, problem.out));
  }
}

}  // namespace strew::detail::gpu
