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

// Finds the places in the tables. All its numbers are under 2^31, which saves most of the work.
class TableCells {
 public:
  static constexpr std::uint32_t kNone = ~0U;

  explicit TableCells(const SlotLookup& lookup)
      : entries_(lookup.index.entries.data),
        is_64_bit_(lookup.index.entries.dtype == DType::i64),
        batch_stride_(static_cast<std::uint32_t>(lookup.index.entries.batch_stride)),
        row_stride_(static_cast<std::uint32_t>(lookup.index.entries.row_stride)),
        column_stride_(static_cast<std::uint32_t>(lookup.index.entries.column_stride)),
        slots_(lookup.slots),
        batches_each_(std::max<std::int64_t>(lookup.batches_each, 1)) {}

  // In packs. A place whose entry is not a slot as it stands gets kNone.
  template <int Count>
  __device__ void locate(const FlatGrid& grid, const std::uint32_t (&numbers)[Count],
                         std::uint32_t (&cells)[Count]) const {
    std::uint32_t offsets[Count];
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      std::uint32_t batch = numbers[i];
      const std::uint32_t column = grid.width.take_from(batch);
      const std::uint32_t row = grid.rows.take_from(batch);
      cells[i] = batch * slots_ * grid.width.value() + column;
      batches_each_.take_from(batch);
      offsets[i] = batch * batch_stride_ + row * row_stride_ + column * column_stride_;
    }
    // As unsigned numbers, negative entries are too large.
    const auto add_slots = [&](const auto* entries) {
      std::uint64_t loaded[Count];
      for (int i = 0; i < Count; ++i) loaded[i] = entries[offsets[i]];
      for (int i = 0; i < Count; ++i) {
        const auto slot = static_cast<Slot>(loaded[i]);
        cells[i] = loaded[i] < slots_ ? cells[i] + slot * grid.width.value() : kNone;
      }
    };
    is_64_bit_ ? add_slots(static_cast<const std::uint64_t*>(entries_))
               : add_slots(static_cast<const std::uint32_t*>(entries_));
  }

 private:
  const void* entries_;
  bool is_64_bit_;
  std::uint32_t batch_stride_;
  std::uint32_t row_stride_;
  std::uint32_t column_stride_;
  Slot slots_;
  Divisor batches_each_;
};

template <int N>
__device__ bool has_tie(const Pack<float, N>& values, const Pack<float, N>& best) {
  bool any = false;
  for (int j = 0; j < N; ++j) any |= ties(values.at[j], best.at[j]);
  return any;
}

// A place that needs nothing loads the first pack, because a branch would serialise the loads.
template <class Numbers, int Count, class Needs>
__device__ void read_table(const Numbers* table, const std::uint32_t (&cells)[Count], Needs needs,
                           Numbers (&loaded)[Count]) {
  std::uint32_t read[Count];
  for (int i = 0; i < Count; ++i)
    read[i] = cells[i] != TableCells::kNone && needs(i) ? cells[i] : 0;
  for (int i = 0; i < Count; ++i) loaded[i] = vendor::load_whole(table + read[i]);
}

// A bit for each that is not zero.
template <int N>
__device__ unsigned nonzero_bits(const Pack<float, N>& numbers) {
  unsigned bits = 0;
  for (int j = 0; j < N; ++j) bits |= numbers.at[j] != 0 ? 1U << j : 0;
  return bits;
}

// `counted` has a bit for each of the thread's elements. Atomics queue only where most results
// count, and only there is it worth a warp's time to merge them.
template <int N, int Count>
__device__ void tally(Pack<std::int32_t, N>* tallies, const std::uint32_t (&cells)[Count],
                      unsigned counted) {
  const bool are_all = counted == (1U << N * Count) - 1;
#pragma unroll 1
  for (; counted != 0; counted &= counted - 1) {
    const unsigned element = __popc((counted & -counted) - 1);
    std::uint32_t cell = cells[0];
    for (unsigned i = 1; i < Count; ++i) cell = element / N == i ? cells[i] : cell;
    std::int32_t* const count = tallies[cell].at + element % N;
    are_all ? warp_atomic_add(count, 1) : atomic_inc(count);
  }
}

// A block owns consecutive places, and a thread a few of them, a block's size apart. Only the first
// `Operands` can be present. It leaves an entry that is not a slot to the generic body.
template <class T, int N, int Operands>
__global__ void __launch_bounds__(kBlockThreads)
    evaluate_packed(LaunchPredicate predicate, const STREW_GRID_CONSTANT Evaluate<float, N> body,
                    const FlatGrid grid, const TableCells tables, FaultRecord faults) {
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
  std::uint32_t cells[kCount] = {};
  if (body.has_tables) tables.locate(grid, numbers, cells);

  Pack<float, N> given[Evaluation::kOperands][kCount] = {};
#pragma unroll
  for (int k = 0; k < Operands; ++k) {
    const auto* const table = static_cast<const Pack<float, N>*>(body.operands[k].values.data);
    if (!body.operands[k].is_table) {
      for (int i = 0; i < kCount; ++i) given[k][i] = streamed[k][i].template as<float>();
      continue;
    }
    // Few places win, and a read of a table costs a whole sector.
    const bool pays =
        k == 2 && (body.formula == Formula::where_equal || body.formula == Formula::where_tied);
    read_table(
        table, cells, [&](int i) { return !pays || has_tie(given[0][i], given[1][i]); }, given[k]);
  }

  Pack<float, N> results[kCount] = {};
  visit_formula(body.formula, [&](auto known) {
    for (int i = 0; i < kCount; ++i) {
      results[i] = body.template results_of<decltype(known)::value>(given[0][i], given[1][i],
                                                                    given[2][i], given[3][i]);
    }
  });
  unsigned counted = 0;
  unsigned left = 0;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    if (first + i * kBlockThreads >= grid.size) continue;
    if (cells[i] == TableCells::kNone) {
      left |= 1U << i;
    } else if (body.tallies.data == nullptr) {
      static_cast<Pack<T, N>*>(body.to.data)[numbers[i]] = results[i].template as<T>();
    } else {
      counted |= nonzero_bits(results[i]) << (i * N);
    }
  }
  tally(static_cast<Pack<std::int32_t, N>*>(body.tallies.data), cells, counted);
#pragma unroll 1
  for (std::uint32_t number = first; left != 0; left /= 2, number += kBlockThreads) {
    if (left % 2 != 0) body(grid.place(number), faults);
  }
}

template <int N>
bool launch_packed(Queue& queue, Grid grid, const Evaluate<float, N>& body) {
  const Grid elements{grid.batches, grid.rows, N * grid.width};
  const DType dtype = (body.tallies.data != nullptr ? body.operands[0].values : body.to).dtype;
  const std::int64_t cells = grid.batches * body.lookup.slots * grid.width;
  const auto is_usable = [&](const Operand& operand) {
    const Elements& values = operand.values;
    return values.data == nullptr || operand.is_table ||
           (values.dtype == dtype && values.is_packed(elements));
  };
  if (grid.size() > INT32_MAX || !is_usable({body.to}) ||
      !std::all_of(body.operands, body.operands + Evaluation::kOperands, is_usable) ||
      (body.has_tables && (cells == 0 || cells > INT32_MAX))) {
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
                     TableCells(body.lookup), queue.faults());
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
