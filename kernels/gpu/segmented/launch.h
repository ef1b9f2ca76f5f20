// Launches the segmented strategy: with the updates in slot order, each segment is reduced in
// registers, by the walk in tile_walk.h. The grouped strategy sorts the updates first.
//
// It is fast for rows of 32 bytes or more. Narrower rows waste most of each sector that is read.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/primitives/evictions.h"
#include "strew/kernels/gpu/segmented/carries.h"
#include "strew/kernels/gpu/segmented/row_piece.h"
#include "strew/kernels/gpu/segmented/row_sources.h"
#include "strew/kernels/gpu/segmented/tile_walk.h"
#include "strew/kernels/gpu/sort/grouping.h"

namespace strew::detail::gpu {

// As many blocks on a multiprocessor as leave a thread enough registers. Spilling even a few in the
// walk can double its time.
template <class Piece, class Source, class Sink>
constexpr int blocks_each() {
  const bool is_light =
      Sink::kIsLight && Piece::kAdjacent && Piece::kElements <= Source::kMostLightElements;
  return is_light ? 4 : Source::kLeastBlocks;
}

// A block owns one or more spans, for one panel of columns each. A thread owns one tile of updates,
// for one piece of the row.
template <class Piece, class Source, class Sink>
__global__ void __launch_bounds__(kBlockThreads, (blocks_each<Piece, Source, Sink>()))
    reduce_segments(LaunchPredicate predicate, const Tiles tiles, const Source source,
                    const Sink sink) {
  if (predicate.wait_and_test()) walk_tiles<Piece>(tiles, source, sink);
}

// Cuts enough tiles to fill the device `waves` times, or more often if the rows are narrow.
template <class Piece, class Kernel>
Tiles tiles_for(Queue& queue, const Problem& problem, Kernel kernel, int threads,
                std::int64_t waves) {
  if (problem.width < 8 * Piece::kElements)
    waves = std::max(waves, queue.properties().tuning.launches.narrow_segment_waves);
  // A problem that cannot fill the device is as quick as its longest tile.
  const std::int64_t resident = queue.resident_threads(kernel, {threads});
  const std::int64_t least_size =
      std::min<std::int64_t>(problem.value_elements() / Piece::kElements / resident, 16);
  // A thread adds its tile's terms one after another, so a short tile limits the rounding error.
  const std::int64_t most_size = problem.is<RoundedSegments>() ? kMaxGrouped : 2 * kEvictionPeriod;
  return cut_tiles(queue.properties(), problem,
                   {waves * resident, Piece::kElements, threads, least_size, most_size});
}

// Takes the table of evicted sums for an f32 sum whose spans are combined in the output. None is
// needed if an element can receive only a few additions.
inline EvictedSums take_evicted(const Problem& problem, const Tiles& tiles, bool repeats_slots,
                                Arena& arena) {
  const std::int64_t repeats = repeats_slots ? problem.updates >> kLeastTileBits : 0;
  if (tiles.size + tiles.per_span + tiles.spans + repeats <= kMostAdditions) return {};
  return EvictedSums::take(2 * tiles.spans * problem.batches * problem.width,
                           problem.out_elements(), arena);
}

// A sink that has carries is also their Join. Returns the groups that were walked.
template <class Piece, class Source, class Sink>
Groups launch_walk(Queue& queue, const Problem& problem, const Source& source, Sink sink,
                   bool may_sort, Arena& arena) {
  const auto kernel = reduce_segments<Piece, Source, Sink>;
  // A min or max waits for a load before each atomic. Those waits overlap only within a vector.
  const bool may_repeat_slots =
      !Sink::kHasCarries && !problem.is_fused() && (problem.fold == Fold::sum || Piece::kAdjacent);
  Grouping grouping(queue, problem, {may_sort, may_repeat_slots}, arena);
  const LaunchTuning& tuning = queue.properties().tuning.launches;
  const std::int64_t waves =
      Sink::kHasCarries ? tuning.carried_segment_waves
                        : (problem.is_fused() ? tuning.fused_segment_waves : tuning.segment_waves);
  Tiles tiles = tiles_for<Piece>(queue, problem, kernel, kBlockThreads, waves);
  EvictedSums evicted;  // NOLINT(misc-const-correctness): only some sinks take one.
  if constexpr (Sink::kHasCarries) {
    sink.carries = take_carries<typename Sink::Carry>(tiles, arena);
  } else {
    if (grouping.repeats_slots()) sink.slot_mask = (Slot{1} << slot_bits(problem.slots)) - 1;
    if (Sink::kEvicts) evicted = take_evicted(problem, tiles, grouping.repeats_slots(), arena);
    sink.evicted = evicted;
  }
  if (arena.measuring()) return {};
  clear_evicted(queue, evicted);
  tiles.groups = grouping.run();
  queue.launch(kernel, tiles.blocks() * kBlockThreads, {}, tiles, source, sink);
  if constexpr (Sink::kHasCarries) join_carries(queue, tiles, sink.carries, sink);
  give_back_evicted(queue, evicted);
  return tiles.groups;
}

// Whether the rows of values and of the output, and each attention head, divide into aligned packs
// of `n`.
inline bool has_packs(const Problem& problem, int n) {
  return problem.typed_values().holds_packs(n, problem.width) &&
         problem.typed_out().holds_packs(n, problem.width) &&
         problem.gathering().head_width % n == 0;
}

}  // namespace strew::detail::gpu
