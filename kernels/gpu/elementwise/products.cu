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
  // A division in 32 bits takes a fifth of the instructions.
  const std::int64_t update = grid.size() <= UINT32_MAX
                                  ? static_cast<unsigned>(team) / static_cast<unsigned>(grid.width)
                                  : team / grid.width;
  const Place at{0, update, team - update * grid.width};
  const unsigned lane = threadIdx.x & (lanes - 1);
  const auto part = dot.part_of_sum(at, lane, lanes);
  Pack<std::decay_t<decltype(part)>, 1> sum{{part}};
  sum_across_team(sum, lanes);
  if (lane == 0) to.store(at, sum.at[0]);
}

constexpr int kLoadsInFlight = 4;

// For two rows of one type, in vectors of N. It may also write the slot's row times the weight.
// If it `Rectifies`, there is one row, and a leaky ReLU or its derivative stands for the other.
template <class T, int N, bool Rectifies>
struct TypedDot {
  using Acc = Wide<T>;
  using Vector = Pack<T, N>;

  MessageProducts products;
  bool has_sources;  // If not, update e has source e.
  Elements scaled;   // Optional, with a row for each update.
  const Acc* weights;
  std::int64_t heads;

  __device__ static Vector times(Vector values, Acc weight) {
    for (T& value : values.at) value = T(Acc(value) * weight);
    return values;
  }

  [[nodiscard]] __device__ Acc dot(const Vector& first, const Vector& second,
                                   const Vector& third) const {
    Acc sum = 0;
    for (int k = 0; k < N; ++k) {
      const auto a = Acc(first.at[k]);
      const auto b = Acc(second.at[k]);
      sum += Rectifies ? Acc(third.at[k]) * products.rectified(a + b) : a * b;
    }
    return sum;
  }

  [[nodiscard]] __device__ Acc part_of_sum(Place at, unsigned lane, unsigned lanes) const {
    const auto slot_in = [&](const IndexMap& map, Slot size) {
      return map.slot(map.at(at.row), size);
    };
    const Slot slot = slot_in(products.slot_map, products.slots);
    const std::int64_t source =
        has_sources ? slot_in(products.source_map, products.sources) : at.row;
    const bool is_kept = slot != products.slots && source != products.sources;
    const auto vectors_of = [&](const Elements& rows, std::int64_t row) {
      return &rows.pack<T, N>({0, is_kept ? row : 0, at.column * products.head_width});
    };
    const MessageTensors& pair = Rectifies ? products.gates : products.factors;
    const Vector* const firsts = vectors_of(pair.by_slot, slot);
    const Vector* const seconds = vectors_of(pair.by_source, source);
    const auto& [by_slot, by_source, by_update] = products.factors;
    const Vector* const thirds =
        by_slot.data != nullptr ? vectors_of(by_slot, slot) : vectors_of(by_source, source);
    const bool scales = scaled.data != nullptr;
    const Acc weight = scales ? weights[at.row * heads + at.column] : 0;

    const std::int64_t count = products.head_width / N;
    double total = 0;  // Each round's sum goes here, so that no f32 takes many terms.
    for (std::int64_t next = lane; next < count; next += kLoadsInFlight * lanes) {
      Vector first[kLoadsInFlight];
      Vector second[kLoadsInFlight];
      Vector third[kLoadsInFlight];
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) {
        const std::int64_t vector = next + i * lanes < count ? next + i * lanes : next;
        first[i] = vendor::load_whole(firsts + vector);
        second[i] = vendor::load_whole(seconds + vector);
        third[i] = Rectifies ? vendor::load_whole(thirds + vector) : Vector{};
      }
      Acc sum = 0;
#pragma unroll
      for (int i = 0; i < kLoadsInFlight; ++i) {
        const Acc part = dot(first[i], second[i], third[i]);
        // A branch here would let the compiler delay each load until it is needed.
        const bool is_inside = next + i * lanes < count;
        sum += is_inside ? part : 0;
        if (!scales || !is_inside) continue;
        scaled.pack<T, N>({0, at.row, at.column * products.head_width + (next + i * lanes) * N}) =
            is_kept ? times(first[i], weight) : Vector{};
      }
      total += sum;
    }
    return is_kept ? static_cast<Acc>(total) : 0;
  }
};

template <class Dot>
void launch_teams(Queue& queue, Grid grid, const Dot& dot, const Elements& to,
                  std::int64_t loads_each_head, int in_flight) {
  // Two lanes read a whole sector. More would leave each with fewer loads in flight.
  const std::int64_t least = std::min<std::int64_t>(loads_each_head, 2);
  const std::int64_t lanes = std::clamp(
      bit_ceil(ceil_div<std::int64_t>(loads_each_head, in_flight)), least, kLeastWarpLanes);
  queue.launch(sum_products<Dot>, grid.size() * lanes, {}, dot, to, grid,
               static_cast<unsigned>(lanes));
}

// The rows of each product have one dtype, for which the strategies are compiled.
template <bool Rectifies = false>
void launch_typed_dot(Queue& queue, Grid grid, const MessageProducts& products, const Elements& to,
                      bool has_sources, const Elements& scaled, const void* weights) {
  const MessageTensors& factors = products.factors;
  visit_dtype(products.slot_dtype(), [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_float<T> && is_value_type<T>) {
      const auto in_vectors_of = [&](auto elements) {
        const TypedDot<T, decltype(elements)::value, Rectifies> dot{
            products, has_sources, scaled, static_cast<const Wide<T>*>(weights), grid.width};
        launch_teams(queue, grid, dot, to, products.head_width / elements, kLoadsInFlight);
      };
      constexpr int kElements = kVectorBytes / sizeof(T);
      const auto has_vectors = [&](const Elements& rows) {
        return rows.holds_packs(kElements, products.head_width);
      };
      has_vectors(factors.by_slot) && has_vectors(factors.by_source) && has_vectors(scaled) &&
              has_vectors(products.gates.by_slot) && has_vectors(products.gates.by_source)
          ? in_vectors_of(std::integral_constant<int, kElements>())
          : in_vectors_of(std::integral_constant<int, 1>());
    }
  });
}

template <class Acc, int N>
bool launch_sums(Queue& queue, Grid grid, const SumProducts<Acc, N>& body) {
  const MessageProducts& products = body.products;
  const MessageTensors& factors = products.factors;
  const DType dtype = products.slot_dtype();
  const auto count_typed = [&](const MessageTensors& tensors) {
    const auto is_typed = [&](const Elements& rows) {
      return int{rows.data != nullptr && rows.dtype == dtype};
    };
    return is_typed(tensors.by_slot) + is_typed(tensors.by_source);
  };
  const bool is_plain = body.batches == 1 && products.slots != 0 && products.sources != 0 &&
                        products.head_width != 0 && has_strategies(dtype) &&
                        accumulator_dtype(dtype) == dtype_of<Acc>();
  const bool has_one_row = factors.by_slot.data == nullptr || factors.by_source.data == nullptr;
  if (is_plain && count_typed(factors) == 2 && products.gates.by_slot.data == nullptr) {
    launch_typed_dot(queue, grid, products, body.to, /*has_sources=*/true, {}, nullptr);
  } else if (is_plain && products.rectifies && count_typed(products.gates) == 2 && has_one_row &&
             count_typed(factors) == 1) {
    launch_typed_dot<true>(queue, grid, products, body.to, /*has_sources=*/true, {}, nullptr);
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
