// Direct, privatized and partitioned all feed a stream of updates to a table.
//
// A stream's for_each(table) calls table.add(cells, values) for this thread's updates, a few at a
// time, and whole warps make each call together. A cell names an element of the output, whose
// offset is offset_of(cell), or negative if it has none. Cell number cells() takes what goes
// nowhere. A stream that is launched by itself also has spread(most, block_threads), which shares
// it among about `most` threads or fewer, and returns how many to launch.
//
// lanes_per_update() neighbouring lanes share an update, so equal cells lie a multiple of that many
// lanes apart. A stream whose hot cells may be split has sample(table): one round of for_each.
#pragma once

#include <cstdint>

#include "strew/atomics/dispatch.h"
#include "strew/atomics/pack.h"
#include "strew/kernels/common/evicted_sums.h"
#include "strew/kernels/gpu/primitives/wide_sums.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// A stream may have several cells for each element: `words` of them, from a multiple of 2^bits.
struct CellWords {
  int bits = 0;
  int words = 1;

  template <class Cell>
  [[nodiscard]] STREW_INLINE Cell word(Cell cell) const {
    return cell & ((1U << bits) - 1);
  }
  [[nodiscard]] STREW_INLINE std::uint32_t cell(std::uint32_t element, unsigned word) const {
    return (element << bits) + word;
  }

  // The cell's number with the gaps closed.
  template <class Cell>
  [[nodiscard]] STREW_INLINE Cell packed(Cell cell) const {
    return (cell >> bits) * words + word(cell);
  }
};

// A Split turns a stream of elements into a stream of their accumulators' words. This one changes
// nothing. Exact sums have another, in exact/split_updates.h.
struct Unsplit {
  static constexpr bool kKeepsCells = true;  // Each element is one cell.
  STREW_INLINE static CellWords words() { return {}; }

  template <class Updates>
  __device__ const Updates& operator()(const Updates& updates) const {
    return updates;  // NOLINT(bugprone-return-const-ref-from-parameter): a copy would be large.
  }
};

// The accumulators in global memory. A long f32 sum also has either a table that they are evicted
// to, or a wide copy that takes single elements in their place.
template <class Acc>
struct Accumulators {
  Acc* data;
  EvictedSums evicted = {};
  WideSums wide = {};
};

// Accumulators, addressed by the cells of a stream of updates.
template <class R, class Updates>
class GlobalTable {
 public:
  using Cell = std::int64_t;
  using Acc = typename R::Acc;

  __device__ GlobalTable(const Updates& updates, const Accumulators<Acc>& out)
      : updates_(updates), out_(out), draws_(thread_number()) {}

  template <int N>
  __device__ void add(Cell cell, const Pack<Acc, N>& values) const {
    const std::int64_t offset = updates_.offset_of(cell);
    if (offset < 0) return;
    if constexpr (is_f32_sum<R> && N == 1) {
      if (out_.wide.span != 0) return out_.wide.add(offset, values.at[0]);
    }
    Acc* const first = out_.data + offset;
    // The eviction comes first. Warps queue for a hot cell, so if each added first, every eviction
    // would wait behind all the adds.
    if constexpr (is_f32_sum<R>)
      out_.evicted.template maybe_evict<N>(draws_, [=](int i) { return first + i; });
    apply_atomically(typename R::Combine{}, reinterpret_cast<Pack<Acc, N>*>(first), values);
  }

  template <int N, int Count>
  __device__ void add(const Cell (&cells)[Count], const Pack<Acc, N> (&values)[Count]) const {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (cells[i] != updates_.cells()) add(cells[i], values[i]);
    }
  }

 protected:
  const Updates& updates_;

 private:
  Accumulators<Acc> out_;
  mutable EvictionDraws draws_;
};

}  // namespace strew::detail::gpu
