// Reads the terms of a few updates, from indices and scales as the caller gave them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/elementwise/index.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/runtime/queue.h"
#include "strew/kernels/gpu/segmented/row_piece.h"

namespace strew::detail::gpu {

// An index that has not been checked.
struct GivenIndex {
  AxisIndex index;
  Slot size;
  FaultRecord faults;

  // Gives `size` for an entry that goes nowhere.
  template <int N>
  __device__ void read(const std::uint32_t (&positions)[N], Slot (&slots)[N]) const {
    bool are_plain = true;
    const auto load = [&](const auto* entries) {
#pragma unroll
      for (int i = 0; i < N; ++i) {
        const std::int64_t entry = entries[positions[i]];
        are_plain &= is_slot(entry, size);
        slots[i] = is_slot(entry, size) ? static_cast<Slot>(entry) : size;
      }
    };
    const void* const data = index.entries.data;
    index.entries.dtype == DType::i64 ? load(static_cast<const std::int64_t*>(data))
                                      : load(static_cast<const std::int32_t*>(data));
    // Bags are often padded with entries to drop.
    if (__builtin_expect(are_plain || index.bounds == Bounds::drop, 1)) return;
#pragma unroll
    for (int i = 0; i < N; ++i) slots[i] = by_policy(positions[i]);
  }

  // It reports a fault if there is one.
  [[nodiscard]] __device__ __attribute__((noinline)) Slot by_policy(std::uint32_t position) const {
    const std::int64_t slot = index.slot({0, position, 0}, position, size, faults);
    return slot < 0 ? size : static_cast<Slot>(slot);
  }
};

// The positions of some updates: `count` entries of a list, `step` apart. Without a list, the
// positions are the entries' own numbers.
struct Segment {
  const std::uint16_t* list;
  std::uint32_t begin;
  std::uint32_t count;
  std::uint32_t step = 1;

  [[nodiscard]] __device__ std::uint32_t position(std::uint32_t i) const {
    return list != nullptr ? list[begin + i * step] : begin + i;
  }

  __device__ static Segment between(std::uint32_t begin, std::uint32_t end) {
    return {nullptr, begin, end - begin};
  }

  // Number `part` of that many runs of consecutive updates, for a segment that has no list.
  [[nodiscard]] __device__ Segment stretch(std::uint32_t part, std::uint32_t parts) const {
    const std::uint32_t each = ceil_div(count, parts);
    return between(begin + std::min(part * each, count),
                   begin + std::min((part + 1) * each, count));
  }

  // Every `parts`th update of a listed segment, from number `part` on.
  [[nodiscard]] __device__ Segment share(std::uint32_t part, std::uint32_t parts) const {
    return {list, begin + part, (count + parts - 1 - part) / parts, parts};
  }
};

template <class T>
struct OwnedTerms {
  using Acc = Wide<T>;

  ByteRows values;
  Gathering gathering;
  GivenIndex rows;
  std::uint32_t block_width;  // The columns that share a scale.

  static OwnedTerms of(const Queue& queue, const Problem& problem) {
    const Gathering gathering = problem.gathering();
    return {
        {problem.values, sizeof(T)},
        gathering,
        {AxisIndex::of(problem.op, gathering.rows_name, gathering.rows), gathering.source_rows,
         queue.faults()},
        static_cast<std::uint32_t>(problem.width / std::max<std::int64_t>(gathering.blocks, 1))};
  }

  [[nodiscard]] __device__ bool are_stored() const {
    return !gathering.has_rows && gathering.heads == 0 && gathering.blocks == 0;
  }

  // It is for_each() for terms that are_stored(), and a segment with no list. With no sources or
  // factors to hold, a thread has the registers for twice as many loads in flight.
  template <class Piece, class Add>
  __device__ void for_each_stored(const Segment& segment, Place first, Add add) const {
    constexpr int kDepth = 8;
    const Column column(values, first.batch, first.column);
    const std::uint32_t end = segment.begin + segment.count;
#pragma unroll 1
    for (std::uint32_t row = segment.begin; row < end; row += kDepth) {
      typename Piece::Values loaded[kDepth];
#pragma unroll
      for (int i = 0; i < kDepth; ++i)
        loaded[i] = Piece::stream(column.at<const T>(std::min(row + i, end - 1)));
#pragma unroll
      for (int i = 0; i < kDepth; ++i) {
        if (row + i < end) add([&](int k) { return Acc(loaded[i].at[k]); });
      }
    }
  }

  // Calls add(value) for each update that has a source, where value(i) is the term in column i of
  // the piece that begins at `first`. The loads of `Depth` updates are in flight together.
  template <class Piece, int Depth, class Add>
  __device__ void for_each(const Segment& segment, Place first, Add add) const {
    for_each<Piece, Depth>(segment, first, add, [] {});
  }

  // The same, and calls passed() after each update, with a source or not.
  template <class Piece, int Depth, class Add, class Passed>
  __device__ void for_each(const Segment& segment, Place first, Add add, Passed passed) const {
    const Column column(values, first.batch, first.column);
    const auto number = static_cast<std::uint32_t>(first.column);
    const auto heads = static_cast<std::uint32_t>(gathering.heads);
    const auto blocks = static_cast<std::uint32_t>(gathering.blocks);
    const Acc* const weights =
        static_cast<const Acc*>(gathering.weights) +
        (heads > 1 ? number / static_cast<std::uint32_t>(gathering.head_width) : 0);
    const Acc* const scales =
        static_cast<const Acc*>(gathering.scales) + (blocks > 1 ? number / block_width : 0);
#pragma unroll 1
    for (std::uint32_t done = 0; done < segment.count; done += Depth) {
      std::uint32_t positions[Depth];
      Slot sources[Depth];
      Acc factors[Depth];
#pragma unroll
      for (int i = 0; i < Depth; ++i) {
        sources[i] = positions[i] = segment.position(std::min(done + i, segment.count - 1));
        factors[i] = heads != 0 ? weights[std::uint64_t{positions[i]} * heads] : 1;
      }
      if (gathering.has_rows) rows.read(positions, sources);

      // An update that is absent loads a row anyway, because behind a branch each load would wait
      // for the one before.
      bool present[Depth];
      typename Piece::Values loaded[Depth];
#pragma unroll
      for (int i = 0; i < Depth; ++i) {
        present[i] = sources[i] != rows.size && done + i < segment.count;
        if (sources[i] == rows.size) sources[i] = 0;
        loaded[i] = Piece::load(column.at<const T>(sources[i]));
      }
      if (blocks != 0) {
#pragma unroll
        for (int i = 0; i < Depth; ++i) factors[i] *= scales[std::uint64_t{sources[i]} * blocks];
      }
#pragma unroll
      for (int i = 0; i < Depth; ++i) {
        if (present[i])
          add([&](int k) { return gathering.term(Acc(loaded[i].at[k]), factors[i]); });
        if (done + i < segment.count) passed();
      }
    }
  }
};

}  // namespace strew::detail::gpu
