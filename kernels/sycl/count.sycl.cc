// Histograms and bincount: scatters of the constant 1.
#include <cstdint>
#include <variant>

#include "strew/kernels/sycl/direct.h"

namespace strew::detail::on_sycl {
namespace {

template <class SlotOf>
void count_slots(Queue& queue, const Problem& problem, SlotOf slot_of) {
  run_direct<Sum<std::int64_t>>(queue, problem, problem.out.as<std::int64_t>(), slot_of,
                                [](auto... /*place*/) { return 1; });
}

}  // namespace

void count(Queue& queue, const Problem& problem) {
  if (const auto* const bytes = problem.get_if<ByteMap>()) {
    count_slots(queue, problem,
                [map = *bytes](std::int64_t i) { return map.slot_of[map.samples[i]]; });
  } else if (const auto* const map = problem.get_if<BinMap>()) {
    visit_dtype(map->dtype, [&](auto entry) {
      using T = TypeOf<decltype(entry)>;
      if constexpr (sizeof(T) > 1 && is_value_type<T>) {
        const auto* const samples = static_cast<const T*>(map->samples);
        const EvenBins bins = map->bins;
        count_slots(queue, problem,
                    [=](std::int64_t i) { return bins.bin(EdgeOf<T>(samples[i])); });
      }
    });
  } else {
    count_slots(queue, problem, IndexSlots{queue.index_of(problem)});
  }
}

}  // namespace strew::detail::on_sycl
