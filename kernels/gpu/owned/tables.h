// Reduces many batches of scalars. A block owns a range of one batch's slots, as a table in shared
// memory. It scans the batch's updates for those slots, and then writes each result once.
//
// Fast where a batch's output is a few such tables, as in point pooling or along a last axis.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/exact_accumulator.h"
#include "strew/kernels/gpu/atomic/tables/shared_cells.h"
#include "strew/kernels/gpu/owned/batch_index.h"
#include "strew/kernels/gpu/owned/cell_set.h"
#include "strew/kernels/gpu/owned/results.h"
#include "strew/kernels/gpu/plans/owned_tables.h"
#include "strew/kernels/gpu/primitives/warp_aggregation.h"
#include "strew/kernels/gpu/segmented/folded_piece.h"
#include "strew/kernels/gpu/segmented/row_piece.h"

namespace strew::detail::gpu {

// The slots of this block, and the updates of its batch. A cell is a slot's number in the range.
template <class T>
class OwnedRange {
 public:
  struct Arguments {
    BatchIndex index;
    Rows<const T> values;
    unsigned shares;
    unsigned slots_each;
    unsigned log_size;
  };

  __device__ explicit OwnedRange(const Arguments& given)
      : given_(given),
        batch_(blockIdx.x / given.shares),
        first_(blockIdx.x % given.shares * given.slots_each),
        cells_(std::min(given.slots_each, given.index.index.slots - first_)) {}

  [[nodiscard]] __device__ unsigned cells() const { return cells_; }
  [[nodiscard]] __device__ unsigned log_size() const { return given_.log_size; }
  [[nodiscard]] __device__ Place place(unsigned cell) const { return {batch_, first_ + cell, 0}; }

  // For a cell that has an update. Only a mean needs more than that.
  [[nodiscard]] __device__ std::uint32_t count(unsigned cell) const {
    const BatchIndex& index = given_.index;
    return index.counts != nullptr ? index.counts[group() * index.index.slots + first_ + cell] : 1;
  }

  // An update that is not for this range has the cell cells().
  template <int N>
  __device__ void find_cells(Round<N> round, std::uint32_t (&cells)[N]) const {
    given_.index.read(group(), round, cells);
#pragma unroll
    for (std::uint32_t& cell : cells) cell = std::min(cell - first_, cells_);
  }

  template <int N>
  [[nodiscard]] __device__ Round<N> round_from(std::uint32_t update) const {
    return {update, given_.index.updates};
  }

  // Whole warps call add(cells, values) together.
  template <int N, class Add>
  __device__ void scan(Add add) const {
    const T* const values = given_.values.row(batch_, 0);
#pragma unroll 1
    for (std::uint32_t done = 0; done < given_.index.updates; done += N * blockDim.x) {
      T loaded[N];
      round_from<N>(done).load(values, given_.values.row_stride, T{}, loaded);
      std::uint32_t cells[N];
      find_cells(round_from<N>(done), cells);
      add(cells, loaded);
    }
  }

 private:
  [[nodiscard]] __device__ std::int64_t group() const { return batch_ / given_.index.batches_each; }

  const Arguments& given_;
  unsigned batch_;
  Slot first_;
  unsigned cells_;
};

// The totals of a range, in shared memory. Every thread of the block constructs it.
template <class R>
class OwnedTable {
  using Acc = typename R::Acc;

 public:
  template <class T>
  __device__ explicit OwnedTable(const OwnedRange<T>& range) {
    constexpr int kDepth = kOwnedTableDepth;
    const unsigned none = range.cells();
    given_identity().clear(none);
    if (threadIdx.x == 0) logged() = 0;
    SharedCells<R> accs(none, /*replicas=*/1);
    if constexpr (SharedCells<R>::kReplicatesHot) {
      std::uint32_t sample[kDepth];
      range.find_cells(range.template round_from<kDepth>(0), sample);
      accs.replicate_hot(sample, none, /*words=*/1);
    }

    auto* const log = static_cast<LoggedSum*>(SharedCells<R>::after(none));
    const auto add = [&](const auto& cells, const auto& values) {
      accs.add(cells, values, none, [&](unsigned i, Acc sum) {
        const std::uint32_t cell = element_at(cells, i);
        const unsigned entry = atomic_fetch_inc<MemoryScope::block>(&logged());
        if (entry >= range.log_size()) return accs.add({cell}, {sum}, none, nullptr);
        log[entry] = {cell, static_cast<float>(sum)};
      });
    };
    WarpAggregator<R> aggregator(/*one_in=*/4, /*lanes_per_update=*/1, none, /*word_bits=*/0);
    range.template scan<kDepth>([&](const auto& cells, const auto& loaded) {
      Pack<Acc, 1> values[kDepth];
      bool has_identity = false;
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        has_identity |= is_neutral<T>(loaded[i]);
        values[i] = {{Wide<T>(loaded[i])}};
      }
#pragma unroll
      for (int i = 0; i < kDepth && has_identity; ++i) {
        if (cells[i] != none && is_neutral<T>(loaded[i])) given_identity().insert(cells[i]);
      }
      aggregator(cells, values, add);
    });
    aggregator.flush(add);
    totals_ = accs.totals();
    if constexpr (is_f32_sum<R>) {
      for (unsigned i = threadIdx.x; i < std::min(logged(), range.log_size()); i += blockDim.x)
        apply_atomically<MemoryScope::block>(op::Add{}, totals_ + log[i].cell, log[i].sum);
      __syncthreads();
    }
  }

  [[nodiscard]] __device__ Acc total(unsigned cell) const { return totals_[cell]; }
  [[nodiscard]] __device__ bool is_empty(unsigned cell) const {
    return is_identity<R>(totals_[cell]) && !given_identity().contains(cell);
  }

 private:
  template <class T>
  __device__ static bool is_neutral(T value) {
    return same_bits(Wide<T>(value), static_cast<Wide<T>>(R::kIdentity));
  }

  // A total is the identity only if all its terms are, so these cells alone could pass for empty.
  __device__ static CellSet& given_identity() {
    __shared__ CellSet cells;
    return cells;
  }

  __device__ static unsigned& logged() {
    __shared__ unsigned count;
    return count;
  }

  Acc* totals_;
};

template <class R>
__global__ void __launch_bounds__(kMaxBlockThreads)
    fold_own_table(LaunchPredicate predicate,
                   const STREW_GRID_CONSTANT
                   typename OwnedRange<typename R::Value>::Arguments given,
                   const ByteRows out, const Epilogue epilogue) {
  using T = typename R::Value;
  using Piece = VectorPiece<T, 1>;
  if (!predicate.wait_and_test()) return;
  const OwnedRange<T> range(given);
  const OwnedTable<R> table(range);
  const Column results(out, range.place(0).batch, 0);
#pragma unroll 4
  for (unsigned cell = threadIdx.x; cell < range.cells(); cell += blockDim.x) {
    FoldedPiece<R, 1> piece{{{table.total(cell)}}, range.count(cell)};
    void* const to = results.at<void>(range.place(cell).row);
    table.is_empty(cell) ? write_empty<Piece, T>(epilogue, to)
                         : piece.write(epilogue, Piece(0, 0, 0), to);
  }
}

// Sums the unproven cells again, in digits. These take the table's place, as many at a time as fit.
// A few cells may be hot ones, so they get all the replicas that there is room for.
template <class T>
__device__ __attribute__((noinline)) void recompute_cells(const OwnedRange<T>& range, unsigned room,
                                                          const CellSet& unproven,
                                                          const Rounding& rounding) {
  constexpr int kDepth = 4;
  const CellNumbers numbers(unproven, range.cells());
  const unsigned at_once = std::min(numbers.count(), room);
  const unsigned replicas = 1U << (31 - __builtin_clz(room / at_once));
  auto* const sums = shared_memory<ExactAccumulator<float>>();
  for (unsigned done = 0; done < numbers.count(); done += at_once) {
    const auto sum_of = [&](unsigned cell, unsigned replica) {
      const unsigned own =
          cell < range.cells() && unproven.contains(cell) ? numbers[cell] - done : at_once;
      return own < at_once ? sums + replica * at_once + own : nullptr;
    };
    for (unsigned i = threadIdx.x; i < replicas * at_once; i += blockDim.x) sums[i] = {};
    __syncthreads();
    range.template scan<kDepth>([&](const auto& cells, const auto& values) {
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        if (auto* const sum = sum_of(cells[i], threadIdx.x & (replicas - 1)))
          sum->template atomic_add<MemoryScope::block>(static_cast<float>(values[i]));
      }
    });
    __syncthreads();
    for (unsigned half = replicas / 2; half != 0; half /= 2) {
      for (unsigned i = threadIdx.x; i < half * at_once; i += blockDim.x)
        sums[i].merge(sums[half * at_once + i]);
      __syncthreads();
    }
    for (unsigned cell = threadIdx.x; cell < range.cells(); cell += blockDim.x) {
      if (auto* const sum = sum_of(cell, 0))
        rounding.from_digits(range.place(cell), sum->words, full_layout<float>());
    }
    __syncthreads();
  }
}

template <class T>
__global__ void __launch_bounds__(kMaxBlockThreads)
    prove_own_table(LaunchPredicate predicate,
                    const STREW_GRID_CONSTANT typename OwnedRange<T>::Arguments given,
                    const STREW_GRID_CONSTANT RoundedSegments goal, const ByteRows out,
                    const Epilogue epilogue) {
  __shared__ CellSet unproven;
  if (!predicate.wait_and_test()) return;
  const OwnedRange<T> range(given);
  unproven.clear(range.cells());
  const OwnedTable<Reduction<double, AddOrSpoil>> table(range);
  const Column results(out, range.place(0).batch, 0);
  // The formats of one byte have rules of their own for overflow.
  const bool only_rounds = !epilogue.include_self && sizeof(T) > 1;
  bool has_unproven = false;
#pragma unroll 1
  for (unsigned cell = threadIdx.x; cell < range.cells(); cell += blockDim.x) {
    const double sum = table.total(cell);
    const std::uint32_t count = range.count(cell);
    void* const to = results.at<void>(range.place(cell).row);
    if (table.is_empty(cell)) {
      write_empty<VectorPiece<T, 1>, T>(epilogue, to);
    } else if (only_rounds && std::isfinite(sum) && count < 1U << 28) {
      // ProvedPiece says why rounding such a quotient twice is harmless.
      const double result = epilogue.mean ? CountDivisor<double>(count).divide(sum) : sum;
      visit_output<T>(epilogue.dtype, [&](auto zero) {
        *static_cast<decltype(zero)*>(to) = static_cast<decltype(zero)>(result);
      });
    } else if (!std::isfinite(sum) ||
               !goal.rounding.from_estimate(range.place(cell), {sum, -0.0, 0}, count)) {
      unproven.insert(cell);
      has_unproven = true;
    }
  }
  if (__builtin_expect(__syncthreads_or(has_unproven) == 0, 1)) return;
  if (goal.needs_fallback.flag != nullptr) goal.needs_fallback.raise();
  const unsigned room =
      (given.slots_each + kSpareCells) * sizeof(double) / sizeof(ExactAccumulator<float>);
  recompute_cells(range, room, unproven, goal.rounding);
}

// For a problem that suits_owned_tables().
template <class T>
void reduce_in_owned_tables(Queue& queue, const Problem& problem, Arena& arena) {
  const OwnedTablePlan plan = plan_owned_tables(queue.properties(), problem);
  const typename OwnedRange<T>::Arguments given{
      prepare_index(queue, problem, plan.narrows_index, arena),
      {static_cast<const T*>(problem.values.data), problem.values.batch_stride,
       problem.values.row_stride},
      plan.shares,
      plan.slots_each,
      plan.log_size};
  if (arena.measuring()) return;
  const auto launch = [&](auto kernel, const auto&... goal) {
    queue.grant_shared_memory(kernel, plan.block);
    queue.launch(kernel, problem.batches * plan.shares * plan.block.threads, plan.block, given,
                 goal..., ByteRows(problem.typed_out()), problem.its_epilogue());
  };
  if constexpr (!std::is_same_v<T, double>) {
    if (const auto* const goal = problem.get_if<RoundedSegments>())
      return launch(prove_own_table<T>, *goal);
  }
  if (problem.fold == Fold::sum) return launch(fold_own_table<Sum<T>>);
  problem.fold == Fold::min ? launch(fold_own_table<Min<T>>) : launch(fold_own_table<Max<T>>);
}

}  // namespace strew::detail::gpu
