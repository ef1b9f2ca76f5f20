// How a segment is reduced. The updates arrive in slot order (sort/groups.h), so those of one slot
// are adjacent and form a segment. They are cut into tiles of equal size, regardless of where
// segments end. Consecutive tiles whose threads are in one block form a span (tiles.h).
//
//   updates   a a b b | b c c c | c c d d | d e e e
//   tiles     thread 0  thread 1  thread 2  thread 3
//   spans     [      span 0     ] [     span 1     ]
//
// 1. A thread owns one tile, for a few columns of the row (row_piece.h). It reduces each segment in
//    registers. If the segment lies within the tile (a, e), it writes the result.
// 2. If a segment crosses tiles within a span (b, d), the later threads leave their partial results
//    in shared memory. After a barrier, the thread in whose tile the segment began merges them and
//    writes the result.
// 3. If a segment crosses spans (c), each span has one partial result. Either it is combined into
//    the output with atomics, or it is stored as a carry, and a later kernel joins the carries in a
//    fixed order (carries.h).
//
// A source supplies the values (row_sources.h), and a sink does the arithmetic and the writing.
// Each thread has one of the sink's Writers, which holds the accumulators of one segment:
//
//   begin_segment(slot)                     resets the accumulators
//   prefetch(slot)                          prefetches the slot's output
//   add(value, row)                         adds a row of values, whose element i is value(i)
//   set_aside(), merge_aside(thread)        pass a partial result between threads (case 2)
//   finish_segment(slot)                    writes a result that has one writer (cases 1 and 2)
//   share_segment(slot, row, piece, batch)  hands on a span's partial result (case 3), where
//                                           `row` is its row of the carries
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/gpu/segmented/tiles.h"

namespace strew::detail::gpu {

// Hides the accumulators' initial value from the optimiser. Given a constant, the compiler sets
// them ahead of the branch that ends a segment, and so keeps two copies in registers.
template <class T>
__device__ T fresh(T value) {
  auto halves = bit_cast<Pack<unsigned, sizeof(T) / sizeof(unsigned)>>(value);
  for (unsigned& half : halves.at) half = vendor::optimisation_barrier(half);
  return bit_cast<T>(halves);
}

// The shared memory in which a thread leaves a partial result for another thread to merge.
template <class Partial, int Threads = kBlockThreads>
__device__ Partial& aside(unsigned thread) {
  alignas(Partial) __shared__ unsigned char bytes[Threads * sizeof(Partial)];
  return reinterpret_cast<Partial*>(bytes)[thread];
}

// Prefetches for the segments that end or begin in a step. `before` is the slot of the update that
// precedes the step.
template <class Reader, class Writer>
__device__ void prefetch_segments(Slot before, const Groups::Words& slots, Slot dropped,
                                  const Reader& reader, const Writer& writer) {
#pragma unroll
  for (const Slot next : slots.at) {
    if (next != before) {
      if (before != dropped) writer.prefetch(before);
      if (next != dropped) reader.prefetch(next);
    }
    before = next;
  }
}

// Reduces one tile, and returns the slot of its last segment, which the writer still holds. `head`
// is the slot of a segment that began in an earlier tile. If that one ends before the last, its
// partial result is set aside.
template <class Reader, class Writer>
__device__ Slot walk_updates(const Groups& groups, std::uint32_t begin, std::uint32_t end,
                             Slot head, bool looks_ahead, Reader& reader, Writer& writer) {
  const bool lists_rows = groups.lists_rows();
  Groups::Step step = groups.step_at(begin, lists_rows);
  Slot slot = step.slots.at[0];
  const auto begin_segment = [&] {
    writer.begin_segment(slot);
    if (slot != groups.dropped) reader.begin_segment(slot);
  };

  begin_segment();
  for (std::uint32_t first = begin; first < end; first += Groups::kStep) {
    // The loads for this step and the next are issued together, so that their latencies overlap.
    const Groups::Words slots = step.slots;
    const Groups::Words rows = step.rows;
    const auto loaded = reader.load(rows, first);
    if (!looks_ahead || first == begin)
      prefetch_segments(slot, slots, groups.dropped, reader, writer);
    if (first + Groups::kStep < end) step = groups.step_at(first + Groups::kStep, lists_rows);
#pragma unroll
    for (int i = 0; i < Groups::kStep; ++i) {
      if (slots.at[i] != slot) {
        if (slot != groups.dropped) slot == head ? writer.set_aside() : writer.finish_segment(slot);
        slot = slots.at[i];
        begin_segment();
      }
      if (reader.has(loaded, i)) {
        writer.add([&](int element) { return reader.value(loaded, i, element); }, rows.at[i]);
      }
      // The next step's slots and row numbers have arrived by now, so its prefetches can start.
      if (i == 0 && looks_ahead && first + Groups::kStep < end) {
        reader.prefetch_rows(step.rows);
        prefetch_segments(slots.at[Groups::kStep - 1], step.slots, groups.dropped, reader, writer);
      }
    }
    reader.end_step(first);
  }
  if (slot != groups.dropped) writer.prefetch(slot);
  return slot;
}

// Every thread of the block calls it.
template <class Piece, class Source, class Sink>
__device__ void walk_tiles(const Tiles& tiles, const Source& source, const Sink& sink) {
  __shared__ Slot heads[kBlockThreads];
  if (tiles.are_unusable()) return;
  const Groups& groups = tiles.groups;
  const Tiles::Place place = tiles.place(threadIdx.x);
  const Piece piece(place.lane, tiles.lanes, tiles.width);
  typename Sink::template Writer<Piece> writer(sink, piece, place.batch);
  Slot head = groups.dropped;  // The slot of a segment that began in an earlier tile.
  Slot tail = groups.dropped;  // The slot of the last segment that begins in this tile.
  if (place.active) {
    typename Source::template Reader<Piece> reader(source, groups, piece, place.batch);
    const std::int64_t begin = tiles.start(place.span, place.rank);
    head = tiles.crossing(begin);
    tail = walk_updates(groups, begin, std::min(begin + tiles.size, groups.count), head,
                        tiles.looks_ahead, reader, writer);
    if (tail == head) {
      writer.set_aside();
      tail = groups.dropped;
    }
  }
  heads[threadIdx.x] = head;
  __syncthreads();

  // Holding the place through the walk would cost registers, so it is found again.
  const Tiles::Place at = tiles.place(vendor::optimisation_barrier(threadIdx.x));
  const Piece same_piece(at.lane, tiles.lanes, tiles.width);
  const auto merge_heads = [&](Slot slot, unsigned rank) {
    unsigned thread = threadIdx.x + (rank - at.rank) * tiles.panel_lanes;
    for (; rank < tiles.per_span && heads[thread] == slot; ++rank, thread += tiles.panel_lanes) {
      writer.merge_aside(thread);
    }
    return rank == tiles.per_span;
  };
  if (tail != groups.dropped) {
    if (merge_heads(tail, at.rank + 1) && tiles.crossing(tiles.start(at.span + 1)) == tail) {
      writer.share_segment(tail, 2 * at.span + 1, same_piece, at.batch);
    } else {
      writer.finish_segment(tail);
    }
  }
  if (at.rank == 0 && head != groups.dropped) {
    writer.begin_segment(head);
    merge_heads(head, 0);
    writer.share_segment(head, 2 * at.span, same_piece, at.batch);
  }
}

}  // namespace strew::detail::gpu
