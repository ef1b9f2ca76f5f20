// A thread walks its tile, and hands each run of equal slots to a sink. row_sources.h says where
// the values come from. A sink's Writer serves one thread, and holds one run:
//
//   begin_run(slot), prefetch(slot)
//   add(value, row)                      value(i) is element i of that row of the values
//   set_aside(), merge_aside(thread)     pieces of a run meet in shared memory
//   finish_run(slot)                     for a run within a span, which so has one writer
//   share_run(slot, row, piece, batch)   for a piece of any other; carries.h numbers the rows
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/gpu/tiles.h"

namespace strew::detail::gpu {

// What a run's accumulators start from. Given a constant, the compiler sets them ahead of the
// branch that ends a run, and so keeps two copies.
template <class T>
__device__ T fresh(T value) {
  auto halves = bit_cast<Pack<unsigned, sizeof(T) / sizeof(unsigned)>>(value);
  for (unsigned& half : halves.at) half = vendor::disguised(half);
  return bit_cast<T>(halves);
}

// Room for each thread of a block to set a run aside.
template <class Run, int Threads = kBlockThreads>
__device__ Run& aside(unsigned thread) {
  alignas(Run) __shared__ unsigned char bytes[Threads * sizeof(Run)];
  return reinterpret_cast<Run*>(bytes)[thread];
}

// For the runs that end and begin in a step, which follows an update of slot `before`.
template <class Reader, class Writer>
__device__ void prefetch_runs(Slot before, const Groups::Words& slots, Slot dropped,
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

// Returns the slot of the last run, which the writer still holds. The run of slot `head`, if it
// ends sooner, is set aside.
template <class Reader, class Writer>
__device__ Slot walk_updates(const Groups& groups, std::uint32_t begin, std::uint32_t end,
                             Slot head, bool looks_ahead, Reader& reader, Writer& writer) {
  const bool lists_rows = groups.lists_rows();
  Groups::Step step = groups.step_at(begin, lists_rows);
  Slot slot = step.slots.at[0];
  const auto begin_run = [&] {
    writer.begin_run(slot);
    if (slot != groups.dropped) reader.begin_run(slot);
  };

  begin_run();
  for (std::uint32_t first = begin; first < end; first += Groups::kStep) {
    // Everything that this step and the next will wait for is asked for at once.
    const Groups::Words slots = step.slots;
    const Groups::Words rows = step.rows;
    const auto loaded = reader.load(rows, first);
    if (!looks_ahead || first == begin) prefetch_runs(slot, slots, groups.dropped, reader, writer);
    if (first + Groups::kStep < end) step = groups.step_at(first + Groups::kStep, lists_rows);
#pragma unroll
    for (int i = 0; i < Groups::kStep; ++i) {
      if (slots.at[i] != slot) {
        if (slot != groups.dropped) slot == head ? writer.set_aside() : writer.finish_run(slot);
        slot = slots.at[i];
        begin_run();
      }
      if (reader.has(loaded, i)) {
        writer.add([&](int element) { return reader.value(loaded, i, element); }, rows.at[i]);
      }
      // By now the next step has arrived too.
      if (i == 0 && looks_ahead && first + Groups::kStep < end) {
        reader.prefetch_rows(step.rows);
        prefetch_runs(slots.at[Groups::kStep - 1], step.slots, groups.dropped, reader, writer);
      }
    }
  }
  if (slot != groups.dropped) writer.prefetch(slot);
  return slot;
}

// Every thread of the block calls it.
template <class Piece, class Source, class Sink>
__device__ void walk_tiles(const Tiles& tiles, const Source& source, const Sink& sink) {
  __shared__ Slot heads[kBlockThreads];
  if (tiles.are_void()) return;
  const Groups& groups = tiles.groups;
  const Tiles::Place place = tiles.place(threadIdx.x);
  const Piece piece(place.lane, tiles.lanes, tiles.width);
  typename Sink::template Writer<Piece> writer(sink, piece, place.batch);
  Slot head = groups.dropped;  // Of a run that began in an earlier tile.
  Slot tail = groups.dropped;  // Of the last run that begins in this one.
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
  const Tiles::Place at = tiles.place(vendor::disguised(threadIdx.x));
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
      writer.share_run(tail, 2 * at.span + 1, same_piece, at.batch);
    } else {
      writer.finish_run(tail);
    }
  }
  if (at.rank == 0 && head != groups.dropped) {
    writer.begin_run(head);
    merge_heads(head, 0);
    writer.share_run(head, 2 * at.span, same_piece, at.batch);
  }
}

}  // namespace strew::detail::gpu
