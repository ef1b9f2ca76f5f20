// Evaluate, for packed tensors of one dtype. With that known, the loads of several places can be in
// flight together, and a place's number is its offset in each tensor.
#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/warp.h"
#include "strew/kernels/common/sources.h"
#include "strew/kernels/gpu/elementwise/in_flight.h"
#include "strew/kernels/gpu/elementwise/typed.h"

namespace strew::detail::gpu {
namespace {

// It is what their registers allow.
template <int N, int Operands>
constexpr int kInFlight = N * Operands <= 8 ? 4 : 2;

// Where each place lies in the tables, in packs. It is -1 if its entry is not a slot as it stands.
template <int Count>
__device__ void locate(const SlotLookup& lookup, const FlatGrid& grid, Divisor batches_each,
                       const std::uint32_t (&numbers)[Count], std::int64_t (&cells)[Count]) {
  const auto by = [&](auto zero) {
    Place places[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      places[i] = grid.place(numbers[i]);
      auto group = static_cast<std::uint32_t>(places[i].batch);
      batches_each.take_from(group);
      cells[i] = lookup.index.entries.get<decltype(zero)>({group, places[i].row, places[i].column});
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      const std::int64_t row = places[i].batch * lookup.slots + cells[i];
      cells[i] = is_slot(cells[i], lookup.slots) ? row * grid.width.value() + places[i].column : -1;
    }
  };
  lookup.index.entries.dtype == DType::i64 ? by(std::int64_t{}) : by(std::int32_t{});
}

template <int N>
__device__ bool has_tie(const Pack<float, N>& values, const Pack<float, N>& best) {
  bool any = false;
  for (int i = 0; i < N; ++i) any |= ties(values.at[i], best.at[i]);
  return any;
}

// Atomics queue only where most results count, and only there is it worth a warp's time to merge
// them.
template <int N, int Count>
__device__ void tally(std::int32_t* tallies, const std::int64_t (&cells)[Count], unsigned counted) {
  const bool are_all = counted == (1U << N * Count) - 1;
#pragma unroll
  for (int k = 0; k < N * Count; ++k) {
    if (are_all) {
      warp_atomic_add(tallies + cells[k / N] * N + k % N, 1);
    } else if ((counted >> k & 1) != 0) {
      atomic_inc(tallies + cells[k / N] * N + k % N);
    }
  }
}

// A block owns consecutive places, and a thread a few of them, a block's size apart. Only the first
// `Operands` can be present.
template <class T, int N, int Operands>
__global__ void __launch_bounds__(kBlockThreads)
    evaluate_packed(LaunchPredicate predicate, const STREW_GRID_CONSTANT Evaluate<float, N> body,
                    const FlatGrid grid, const Divisor batches_each, FaultRecord faults) {
  using Numbers = Pack<float, N>;
  constexpr int kCount = kInFlight<N, Operands>;
  if (!predicate.wait_and_test()) return;
  const std::uint32_t first = blockIdx.x * (kCount * kBlockThreads) + threadIdx.x;
  std::uint32_t numbers[kCount];
  for (int i = 0; i < kCount; ++i) numbers[i] = std::min(first + i * kBlockThreads, grid.size - 1);

  Pack<T, N> streamed[Operands][kCount] = {};
#pragma unroll
  for (int k = 0; k < Operands; ++k) {
    const auto* const packs = static_cast<const Pack<T, N>*>(body.operands[k].values.data);
    if (packs == nullptr || body.operands[k].is_table) continue;
    for (int i = 0; i < kCount; ++i) streamed[k][i] = vendor::load_streaming(packs + numbers[i]);
  }
  std::int64_t cells[kCount] = {};
  if (body.has_tables) locate(body.lookup, grid, batches_each, numbers, cells);

  Numbers given[Evaluation::kOperands][kCount] = {};
  bool is_read[kCount];
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    for (int k = 0; k < Operands; ++k) given[k][i] = streamed[k][i].template as<float>();
    is_read[i] = cells[i] >= 0;
  }
#pragma unroll
  for (int k = 0; k < Operands; ++k) {
    const auto* const table = static_cast<const Numbers*>(body.operands[k].values.data);
    if (!body.operands[k].is_table) continue;
    // Few places win, and a read of a table costs a whole sector.
    if (k == 2 && (body.formula == Formula::where_equal || body.formula == Formula::where_tied)) {
      for (int i = 0; i < kCount; ++i) is_read[i] &= has_tie(given[0][i], given[1][i]);
    }
    // The rest load the first pack, because a branch would serialise the loads.
    for (int i = 0; i < kCount; ++i)
      given[k][i] = vendor::load_whole(table + (is_read[i] ? cells[i] : 0));
  }

  unsigned counted = 0;
  unsigned left = 0;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (first + i * kBlockThreads >= grid.size) continue;
    left |= cells[i] < 0 ? 1U << i : 0;
    if (cells[i] < 0) continue;
    const Numbers results = body.results_of(given[0][i], given[1][i], given[2][i], given[3][i]);
    if (body.tallies.data == nullptr)
      static_cast<Pack<T, N>*>(body.to.data)[numbers[i]] = results.template as<T>();
    for (int k = 0; k < N; ++k) counted |= results.at[k] != 0 ? 1U << (i * N + k) : 0;
  }
  if (body.tallies.data != nullptr)
    tally<N>(static_cast<std::int32_t*>(body.tallies.data), cells, counted);
#pragma unroll 1
  for (std::uint32_t number = first; left != 0; left /= 2, number += kBlockThreads) {
    if (left % 2 != 0) body(grid.place(number), faults);
  }
}

template <int N>
bool launch_packed(Queue& queue, Grid grid, const Evaluate<float, N>& body) {
  const Grid elements{grid.batches, grid.rows, N * grid.width};
  const DType dtype = (body.tallies.data != nullptr ? body.operands[0].values : body.to).dtype;
  const auto is_usable = [&](const Operand& operand) {
    const Elements& values = operand.values;
    return values.data == nullptr || operand.is_table ||
           (values.dtype == dtype && values.is_packed(elements));
  };
  if (grid.size() > INT32_MAX || !is_usable({body.to}) ||
      !std::all_of(body.operands, body.operands + Evaluation::kOperands, is_usable) ||
      (body.has_tables && body.lookup.slots == 0)) {
    return false;
  }
  bool launched = false;
  visit_dtype(dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (std::is_same_v<Wide<T>, float> && sizeof(T) > 1) {
      const auto launch = [&](auto operands) {
        constexpr int kOperands = decltype(operands)::value;
        queue.launch(evaluate_packed<T, N, kOperands>,
                     threads_in_flight(grid, kInFlight<N, kOperands>), {}, body, FlatGrid(grid),
                     Divisor(body.has_tables ? body.lookup.batches_each : 1), queue.faults());
      };
      body.operands[2].values.data == nullptr&& body.operands[3].values.data == nullptr
          ? launch(std::integral_constant<int, 2>())
          : launch(std::integral_constant<int, 4>());
      launched = true;
    }
  });
  return launched;
}

}  // namespace

bool launch_typed(Queue& queue, Grid grid, const Evaluate<float, 4>& body) {
  return launch_packed(queue, grid, body);
}
bool launch_typed(Queue& queue, Grid grid, const Evaluate<float, 1>& body) {
  return launch_packed(queue, grid, body);
}

}  // namespace strew::detail::gpu
