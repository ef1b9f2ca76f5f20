// The dot products of pairs of rows (SDDMM), which are the gradient of gather_scatter's weights.
#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/gpu/elementwise/elementwise.h"
#include "strew/kernels/gpu/elementwise/typed.h"
#include "strew/kernels/gpu/primitives/team_sum.h"

namespace strew::detail::gpu {
namespace {

// A team of `lanes` threads owns one head of one update. Each thread sums its part of the head.
template <class Dot>
__global__ void __launch_bounds__(kBlockThreads)
    sum_products(LaunchPredicate predicate, const Dot dot, const Elements to, Grid grid,
                 unsigned lanes) {
  const std::int64_t team = thread_number() >> __popc(lanes - 1);
  if (!predicate.wait_and_test() || team >= grid.size()) return;
  const std::int64_t update = grid.width == 1 ? team : team / grid.width;
  const Place at{0, update, team - update * grid.width};
  const unsigned lane = threadIdx.x & (lanes - 1);
  const auto part = dot.part_of_sum(at, lane, lanes);
  Pack<std::decay_t<decltype(part)>, 1> sum{{part}};
  sum_across_team(sum, lanes);
  if (lane == 0) to.store(at, sum.at[0]);
}

constexpr int kLoadsInFlight = 4;

// For two rows of one type, in vectors of N. It may also write the slot's row times the weight.
template <class T, int N>
struct TypedDot {
  using Acc = Wide<T>;
  using Vector = Pack<T, N>;

  MessageProducts products;
  bool has_sources;  // If not, update e has source e.
  Elements scaled;   // Optional, with a row for each update.
  const Acc* weights;
  std::int64_t heads;

  [[nodiscard]] __device__ Acc part_of_sum(Place at, unsigned lane, unsigned lanes) const {
    const auto slot_in = [&](const IndexMap& map, Slot size) {
      return map.slot(map.at(at.row), size);
    };
    const Slot slot = slot_in(products.slot_map, products.slots);
    const std::int64_t source =
        has_sources ? slot_in(products.source_map, products.sources) : at.row;
    const bool is_kept = slot != products.slots && source != products.sources;
    const auto vectors_of = [&](const Elements& rows, std::int64_t row) {
      return &rows.pack<T, N>({0, row, at.column * products.head_width});
    };
    const Vector* const firsts = vectors_of(products.factors.by_slot, is_kept ? slot : 0);
    const Vector* const seconds = vectors_of(products.factors.by_source, is_kept ? source : 0);
    const bool scales = scaled.data != nullptr;
    const Acc weight = scales ? weights[at.row * heads + at.column] : 0;

    const std::int64_t count = products.head_width / N;
    double total = 0;  // Each round's sum goes here, so that no f32 takes many terms.
    for (std::int64_t next = lane; next < count; next += kLoadsInFlight * lanes) {
      Vector first[kLoadsInFlight];
      Vector second[kLoadsInFlight];
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) {
        const std::int64_t vector = next + i * lanes < count ? next + i * lanes : next;
        first[i] = vendor::load_whole(firsts + vector);
        second[i] = vendor::load_whole(seconds + vector);
      }
      Acc sum = 0;
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) {
        if (next + i * lanes >= count) break;
        for (int k = 0; k < N; ++k) sum += Acc(first[i].at[k]) * Acc(second[i].at[k]);
        if (!scales) continue;
        for (T& value : first[i].at) value = T(is_kept ? Acc(value) * weight : 0);
        vectors_of(scaled, at.row)[next + i * lanes] = first[i];
      }
      total += sum;
    }
    return is_kept ? static_cast<Acc>(total) : 0;
  }
};

template <class Dot>
void launch_teams(Queue& queue, Grid grid, const Dot& dot, const Elements& to,
                  std::int64_t loads_each_head, int in_flight) {
  // A team reads a whole cache line if the head has one.
  const std::int64_t least = std::min<std::int64_t>(bit_ceil(loads_each_head), 8);
  const std::int64_t lanes = std::clamp(
      bit_ceil(ceil_div<std::int64_t>(loads_each_head, in_flight)), least, kLeastWarpLanes);
  queue.launch(sum_products<Dot>, grid.size() * lanes, {}, dot, to, grid,
               static_cast<unsigned>(lanes));
}

// The two rows of each product have one dtype, for which the strategies are compiled.
void launch_typed_dot(Queue& queue, Grid grid, const MessageProducts& products, const Elements& to,
                      bool has_sources, const Elements& scaled, const void* weights) {
  const MessageTensors& factors = products.factors;
  visit_dtype(factors.by_slot.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_float<T> && is_value_type<T>) {
      const auto in_vectors_of = [&](auto elements) {
        const TypedDot<T, decltype(elements)::value> dot{
            products, has_sources, scaled, static_cast<const Wide<T>*>(weights), grid.width};
        launch_teams(queue, grid, dot, to, products.head_width / elements, kLoadsInFlight);
      };
      constexpr int kElements = kVectorBytes / sizeof(T);
      const auto has_vectors = [&](const Elements& rows) {
        return rows.holds_packs(kElements, products.head_width);
      };
      has_vectors(factors.by_slot) && has_vectors(factors.by_source) && has_vectors(scaled)
          ? in_vectors_of(std::integral_constant<int, kElements>())
          : in_vectors_of(std::integral_constant<int, 1>());
    }
  });
}

template <class Acc, int N>
bool launch_sums(Queue& queue, Grid grid, const SumProducts<Acc, N>& body) {
  const MessageProducts& products = body.products;
  const MessageTensors& factors = products.factors;
  const DType dtype = factors.by_slot.dtype;
  const bool is_plain = factors.by_slot.data != nullptr && factors.by_source.data != nullptr &&
                        products.extremes.by_slot.data == nullptr && body.batches == 1 &&
                        products.slots != 0 && products.sources != 0 && products.head_width != 0;
  if (is_plain && factors.by_source.dtype == dtype && has_strategies(dtype) &&
      accumulator_dtype(dtype) == dtype_of<Acc>()) {
    launch_typed_dot(queue, grid, products, body.to, /*has_sources=*/true, {}, nullptr);
  } else {
    launch_teams(queue, grid, body, body.to, std::max<std::int64_t>(products.head_width / N, 1), 4);
  }
  return true;
}

}  // namespace

bool launch_typed(Queue& queue, Grid grid, const SumProducts<float, 4>& body) {
  return launch_sums(queue, grid, body);
}
bool launch_typed(Queue& queue, Grid grid, const SumProducts<float, 1>& body) {
  return launch_sums(queue, grid, body);
}
bool launch_typed(Queue& queue, Grid grid, const SumProducts<double, 1>& body) {
  return launch_sums(queue, grid, body);
}

// The gathered rows play the part of the slots' rows, and `own` that of the sources'.
void scale_rows_with_dots(Queue& queue, const Problem& problem) {
  const Gathering gathering = problem.gathering();
  const MessageProducts products{gathering.rows,
                                 {},
                                 gathering.source_rows,
                                 problem.slots,
                                 gathering.head_width,
                                 {problem.typed_values(), problem.its_dots().own, {}},
                                 {}};
  launch_typed_dot(queue, {1, problem.updates, gathering.heads}, products, problem.its_dots().to,
                   /*has_sources=*/false, problem.typed_out(), gathering.weights);
}

}  // namespace strew::detail::gpu
