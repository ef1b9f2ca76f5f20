// Leaf loops over rows of values, for one dtype and reduction. Strategies see only this interface,
// so they are compiled once.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/prefetch.h"
#include "strew/kernels/cpu/tasks.h"

namespace strew::detail::cpu {

struct Update {
  Slot slot;
  std::uint32_t position;
};

// table[slots[i]] ⊕= values[positions[i]], for rows of accumulators. Strides count elements.
struct ScatterJob {
  void* table;
  std::int64_t table_stride;
  bool table_is_cached;  // If not, its rows are prefetched.
  const void* values;    // Null stands for the constant 1.
  std::int64_t value_stride;
  std::int64_t width;
  const Slot* slots;
  const std::uint32_t* positions;  // Null stands for 0, 1, 2 and so on.
  std::int64_t count;
  // Optional: the index or samples of the next job, to fetch while this one's scalars are added.
  const void* upcoming = nullptr;
  // How many bytes after a scalar lies the one to fetch meanwhile.
  std::int64_t values_ahead = kStreamAhead;
  // How many bytes of `upcoming` have been fetched already.
  std::int64_t upcoming_offset = 0;
};

struct RowLoops {
  // accs[i] = identity
  void (*clear)(void* accs, std::int64_t count);
  // accs[i] ⊕= others[i]
  void (*merge)(void* accs, const void* others, std::int64_t count);
  // out[i] = finish(out[i], accs[i]), and accs[i] = identity
  void (*finish)(void* out, void* accs, std::int64_t count);
  // The same, for an output of the accumulator's type.
  void (*finish_wide)(void* out, void* accs, std::int64_t count);
  void (*scatter)(const ScatterJob& job);
};

// All the updates that go somewhere, in slot order, for one batch.
struct Runs {
  const Problem& problem;
  std::int64_t batch;
  const Update* updates;
  std::int64_t count;
};

// Reduces the runs of equal slots in some of the updates. The first and last may go on in another
// job, so they are left in `head` and `tail`; the others are finished. A single run is a head.
struct RunsJob {
  Runs runs;
  const Update* updates;
  std::int64_t count;
  void* head;
  void* tail;
};

// These work on one row of partial results, which is aligned to a cache line.
struct RunLoops {
  std::int64_t (*row_bytes)(std::int64_t width);
  void (*clear)(void* row, std::int64_t width);
  void (*merge)(void* row, const void* other, std::int64_t width);
  // Folds the row into a slot of the output, and clears it.
  void (*finish)(const Runs& runs, Slot slot, void* row);
  void (*reduce_runs)(const RunsJob& job);
  // row[i] ⊕= values[i] * weights[i / head_width]; null weights are 1
  void (*add_weighted)(void* row, const void* values, const void* weights,
                       const Gathering& gathering, std::int64_t width);
  // row[i] += centring(values[i], centres[i])
  void (*add_centred)(void* row, const void* values, const void* centres, std::int64_t width,
                      const Centring& centring);
};

// out[row] = exp(values[row] - maxima[slot]) / sums[slot] for some rows of one batch, or zero where
// the row is dropped. The tables are packed, and of the accumulator's type.
struct SoftmaxJob {
  void* out;
  std::int64_t out_stride;
  const void* values;
  std::int64_t value_stride;
  const void* maxima;
  const void* sums;
  std::int64_t width;
  IndexMap map;
  Slot slots;
  Range rows;
};

// For the best Highway target that this CPU has. Defined in one translation unit for each T.
template <class T>
RowLoops row_loops(const Problem& problem);
template <class T>
RunLoops run_loops(const Problem& problem);
template <class T>
void write_softmax(const SoftmaxJob& job);

// For IntoEstimates and IntoDigits.
RowLoops exact_table_loops(const Problem& problem);

inline RowLoops row_loops(const Problem& problem) {
  if (problem.is<IntoEstimates>() || problem.is<IntoDigits>()) return exact_table_loops(problem);
  RowLoops loops{};
  visit_dtype(problem.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_value_type<T>) loops = row_loops<T>(problem);
  });
  if (problem.wide_out) loops.finish = loops.finish_wide;
  return loops;
}

inline RunLoops run_loops(const Problem& problem) {
  RunLoops loops{};
  visit_dtype(problem.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_value_type<T>) loops = run_loops<T>(problem);
  });
  return loops;
}

}  // namespace strew::detail::cpu
