// Segmented: with the updates in slot order, each run of equal slots is reduced in registers, by
// the walk in tile_walk.h. Grouped is the same after a sort.
//
// Fast for rows of 32 bytes or more. Narrower ones waste most of each sector that they gather.
#pragma once

#include <cstdint>
#include <type_traits>
#include <variant>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/carries.h"
#include "strew/kernels/gpu/evictions.h"
#include "strew/kernels/gpu/fill.h"
#include "strew/kernels/gpu/folded_runs.h"
#include "strew/kernels/gpu/grouping.h"
#include "strew/kernels/gpu/no_positions.h"
#include "strew/kernels/gpu/row_piece.h"
#include "strew/kernels/gpu/row_sources.h"
#include "strew/kernels/gpu/summarised_runs.h"
#include "strew/kernels/gpu/tile_walk.h"

namespace strew::detail::gpu {

// Four blocks of it fit on a multiprocessor where the compiler needs only a nudge for that.
template <class Piece, class Source, class Sink>
__global__ void __launch_bounds__(kBlockThreads,
                                  Sink::kIsLight&& Piece::kAdjacent&& Piece::kElements <= 8 ? 4 : 3)
    reduce_runs(Turn turn, const Tiles tiles, const Source source, const Sink sink) {
  if (turn.take()) walk_tiles<Piece>(tiles, source, sink);
}

// Short tiles leave less of the device idle at the end, but each span may cost two rows of carries.
inline constexpr int kManyWaves = 64;

// For that many waves of the kernel, or for many where rows are so narrow that carries are cheap.
template <class Piece, class Kernel>
Tiles tiles_for(Queue& queue, const Problem& problem, Kernel kernel, int threads, int waves) {
  if (problem.width < 8 * Piece::kElements) waves = std::max(waves, 16);
  // A problem that cannot fill the device is as quick as its longest tile.
  const std::int64_t resident = queue.resident_threads(kernel, {threads});
  const std::int64_t least_size =
      std::min<std::int64_t>(problem.value_elements() / Piece::kElements / resident, 16);
  // A thread adds its tile's terms one after another, which for a sum must be few.
  const std::int64_t most_size = problem.is<RoundedRuns>() ? kMaxGrouped : 2 * kEvictionPeriod;
  return cut_tiles(queue.properties(), problem,
                   {waves * resident, Piece::kElements, threads, least_size, most_size});
}

// For an f32 sum whose spans meet in the output: a table, unless the additions are few.
inline EvictedSums take_evicted(const Problem& problem, const Tiles& tiles, bool repeats_slots,
                                Arena& arena) {
  constexpr std::int64_t kLeastSortedTile = 1 << 12;
  const std::int64_t runs = repeats_slots ? problem.updates / kLeastSortedTile : 0;
  if (tiles.size + tiles.per_span + tiles.spans + runs <= kMostAdditions) return {};
  return EvictedSums::take(2 * tiles.spans * problem.batches * problem.width,
                           problem.out_elements(), arena);
}

// The sink is also the Join of its carries, and is given them if it `has_carries`.
template <class Piece, class Source, class Sink>
void walk_runs(Queue& queue, const Problem& problem, const Source& source, Sink sink,
               bool has_carries, bool may_sort, Arena& arena) {
  const auto kernel = reduce_runs<Piece, Source, Sink>;
  // An extreme waits for a load before each atomic, and only those of a vector go together.
  const bool may_repeat_slots = Sink::kTakesRepeats && !has_carries && !problem.is_fused() &&
                                (problem.fold == Fold::sum || Piece::kAdjacent);
  Grouping grouping(queue, problem, {may_sort, may_repeat_slots}, arena);
  if constexpr (Sink::kTakesRepeats) {
    if (grouping.repeats_slots()) sink.slot_mask = (Slot{1} << slot_bits(problem.slots)) - 1;
  }
  const int waves = has_carries ? 4 : (problem.is_fused() ? 8 : kManyWaves);
  Tiles tiles = tiles_for<Piece>(queue, problem, kernel, kBlockThreads, waves);
  if (has_carries) sink.carries = take_carries<typename Sink::Carry>(tiles, arena);
  const EvictedSums evicted = Sink::kEvicts && !has_carries
                                  ? take_evicted(problem, tiles, grouping.repeats_slots(), arena)
                                  : EvictedSums{};
  if constexpr (Sink::kEvicts) sink.evicted = evicted;
  if (arena.measuring()) return;
  clear_evicted(queue, evicted);
  tiles.groups = grouping.run();
  queue.launch(kernel, tiles.blocks() * kBlockThreads, {}, tiles, source, sink);
  if (has_carries) join_carries(queue, tiles, sink.carries, sink);
  give_back_evicted(queue, evicted);
}

// Whether the rows of values and of the output, and the heads, divide into aligned packs of N.
template <int N, class T>
bool has_packs(const Problem& problem) {
  return holds_packs<N>(problem.values.as<const T>(), problem.width) &&
         (problem.wide_out ? holds_packs<N>(problem.out.as<Wide<T>>(), problem.width)
                           : holds_packs<N>(problem.out.as<T>(), problem.width)) &&
         problem.gathering().head_width % N == 0;
}

template <class R>
void run_segmented(Queue& queue, const Problem& problem, bool may_sort, Arena& arena) {
  using T = typename R::Value;
  const FoldedRuns<R> sink{{problem.out, problem.out_element_size()}, {}};
  const bool has_carries = !problem.in_place() || problem.is<InOrder>();
  const auto from = [&](const auto& source) {
    using Vector = VectorPiece<T, std::decay_t<decltype(source)>::kMostElements>;
    if (has_packs<Vector::kElements, T>(problem)) {
      walk_runs<Vector>(queue, problem, source, sink, has_carries, may_sort, arena);
    } else {
      walk_runs<StridedPiece<T>>(queue, problem, source, sink, has_carries, may_sort, arena);
    }
  };
  const ByteRows values(problem.values, sizeof(T));
  if constexpr (!std::is_same_v<R, Product<T>>) {
    if (const auto* const gathering = std::get_if<Gathering>(&problem.fusion)) {
      return from(GatheredRows<R>{values, *gathering});
    }
  }
  if constexpr (std::is_same_v<R, Sum<T>> && is_float<T>) {
    if (const auto* const centring = std::get_if<Centring>(&problem.fusion)) {
      const Rows<const void> centres{centring->centres, problem.slots * problem.width,
                                     problem.width};
      return from(CentredRows<R>{{values}, *centring, {centres, sizeof(typename R::Acc)}});
    }
  }
  from(PlainRows<R>{values});
}

// `beside` is where the summary's second result goes.
template <class T, class Summary>
void summarise_with(Queue& queue, const Problem& problem, const Summary& summary,
                    const Elements& beside, bool may_sort, Arena& arena) {
  using Vector = VectorPiece<T, Summary::kMostElements>;
  const PlainRows<Max<T>> source{{problem.values, sizeof(T)}};
  const SummarisedRuns<Summary> sink{summary, {}};
  if (has_packs<Vector::kElements, T>(problem) && beside.holds_packs(Vector::kElements)) {
    walk_runs<Vector>(queue, problem, source, sink, /*has_carries=*/true, may_sort, arena);
  } else {
    walk_runs<StridedPiece<T>>(queue, problem, source, sink, /*has_carries=*/true, may_sort, arena);
  }
}

template <class T>
void summarise_runs(Queue& queue, const Problem& problem, bool may_sort, Arena& arena) {
  if (const auto* const locating = std::get_if<Locating>(&problem.summary)) {
    // Clearing all positions first would write most of them twice.
    bool* const has_winner = arena.take<bool>(problem.slots);
    if (!arena.measuring()) fill(queue, has_winner, problem.slots);
    summarise_with<T>(queue, problem, Winners<T>(problem, *locating, has_winner),
                      locating->positions, may_sort, arena);
    if (!arena.measuring()) clear_positions(queue, problem, has_winner);
  } else if constexpr (is_float<T>) {
    const Elements& sums = std::get<Exponentiating>(problem.summary).sums;
    summarise_with<T>(queue, problem, Exponentials<Wide<T>>(problem, sums), sums, may_sort, arena);
  }
}

}  // namespace strew::detail::gpu
