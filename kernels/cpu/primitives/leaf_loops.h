// Leaf loops over rows of values, for one dtype and reduction. Strategies see only this interface,
// so they are compiled once.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/tasks.h"

namespace strew::detail::cpu {

struct Update {
  Slot slot;
  std::uint32_t position;
};

// table[slots[i]] ⊕= values[positions[i]], for rows of accumulators. Strides count elements.
struct ScatterArgs {
  void* table;
  std::int64_t table_stride;
  bool table_is_cached;  // If not, its rows are prefetched.
  const void* values;    // Null stands for the constant 1.
  std::int64_t value_stride;
  std::int64_t width;
  const Slot* slots;
  const std::uint32_t* positions;  // Null stands for 0, 1, 2 and so on.
  std::int64_t count;
  // Optional: the index or samples of the next block, to prefetch while this one's scalars are
  // added.
  const void* upcoming = nullptr;
  // How many bytes ahead of the current scalar the values are prefetched.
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
  void (*scatter)(const ScatterArgs& args);
};

// All the updates that are not dropped, in slot order, for one batch.
struct Segments {
  const Problem& problem;
  std::int64_t batch;
  const Update* updates;
  std::int64_t count;
};

// Reduces the segments in some of the updates. The first and last may go on in another task, so
// they are left in `head` and `tail`, and the others are finished. A lone segment is left in
// `head`.
struct SegmentsArgs {
  Segments segments;
  const Update* updates;
  std::int64_t count;
  void* head;
  void* tail;
};

// Several short segments, each of which is all that its slot receives. Their folds go from
// registers to an output of the values' type, whose old values take no part.
struct WholeSegments {
  struct Segment {
    Slot slot;
    std::uint32_t count;
  };

  void* out;
  std::int64_t out_stride;
  bool mean;
  const Segment* segments;
  std::int64_t count;
};

// Some messages, each of which has a source. They are of one segment, unless `whole` divides them.
struct MessagesArgs {
  const void* values;
  std::int64_t row_stride;
  const Slot* rows;  // After the last come `ahead` more, to prefetch, which may be any numbers.
  const std::uint32_t* positions;  // They find the weights, and are not read if there are none.
  std::int64_t count;
  std::int64_t ahead;
  std::int64_t width;
  const Gathering& gathering;
  const WholeSegments* whole = nullptr;  // Only for a plain fold of floats. The row is then unused.
};

// These work on one row of partial results, which is aligned to a cache line.
struct SegmentLoops {
  std::int64_t (*row_bytes)(std::int64_t width);
  void (*clear)(void* row, std::int64_t width);
  void (*merge)(void* row, const void* other, std::int64_t width);
  // Folds the row into a slot of the output, and clears it.
  void (*finish)(const Segments& segments, Slot slot, void* row);
  void (*reduce_segments)(const SegmentsArgs& args);
  // row[i] ⊕= values[i] * weights[i / head_width]
  void (*add_weighted)(void* row, const void* values, const void* weights,
                       const Gathering& gathering, std::int64_t width);
  // The same for several messages, in their order.
  void (*add_messages)(void* row, const MessagesArgs& args);
  // row[i] += centring(values[i], centres[i])
  void (*add_centred)(void* row, const void* values, const void* centres, std::int64_t width,
                      const Centring& centring);
  // Writes the fold of `count` updates to a row of the output, and clears it. For folds of floats.
  void (*write)(void* out, void* row, std::int64_t width, const Epilogue& epilogue,
                std::int64_t count);
};

// out[row] = exp(values[row] - maxima[slot]) / sums[slot] for some rows of one batch, or zero where
// the row is dropped. The tables are packed, and of the accumulator's type.
struct SoftmaxArgs {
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

}  // namespace strew::detail::cpu
