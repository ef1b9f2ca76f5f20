// The segmented and grouped strategies for exact sums. One walk adds in f64 and proves its results.
// A second adds in digits, and its kernels return at once unless the first left a result unproven.
//
// Compiled once for each group of float types, which the build lists in STREW_VALUE_TYPES.
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "strew/kernels/gpu/exact/exact.h"
#include "strew/kernels/gpu/exact/fallback_sink.h"
#include "strew/kernels/gpu/exact/proving_sink.h"
#include "strew/kernels/gpu/segmented/gated_rows.h"
#include "strew/kernels/gpu/segmented/launch.h"

namespace strew::detail::gpu {
namespace {

// A block owns one or more spans, and a thread owns one tile for one piece of the row.
//
// Five blocks on a multiprocessor leave a thread the 96 registers that a plain walk needs, and a
// general sink or a gate needs more. The sink is a grid constant because it is passed on by
// reference, which would copy an ordinary parameter to the stack.
template <class Piece, class Source, class Sink>
__global__ void __launch_bounds__(Sink::kThreads,
                                  Sink::kIsGeneral || Source::kLeastBlocks < 3 ? 4 : 5)
    prove_segments(LaunchPredicate predicate, const Tiles tiles, const Source source,
                   const STREW_GRID_CONSTANT Sink sink) {
  if (predicate.wait_and_test()) walk_tiles<Piece>(tiles, source, sink);
}

// A block owns one or more spans. A thread owns one tile for one column, and keeps its digits
// in shared memory. It adds only to the elements that are marked as unproven.
template <class T, class Source, class Sink = FallbackSink<Wide<T>>>
__global__ void __launch_bounds__(Sink::kThreads)
    recompute_segments(LaunchPredicate predicate, const Tiles tiles, const Source source,
                       const STREW_GRID_CONSTANT Sink sink) {
  if (predicate.wait_and_test()) walk_tiles<VectorPiece<T, 1>>(tiles, source, sink);
}

template <class T, class Piece, bool General, class Source>
void round_segments_from(Queue& queue, const Problem& problem, const Source& source,
                         WrittenSlots written, bool may_sort, Arena& arena) {
  using Fallback = FallbackSink<Wide<T>>;
  const auto& goal = problem.get<RoundedSegments>();
  using Sink = ProvingSink<T, General>;
  using Reread =
      std::conditional_t<std::is_same_v<Source, GatedRows<Sum<T>>>, Source, GatheredRows<Sum<T>>>;
  const auto recompute = recompute_segments<T, Reread>;
  const auto prove = prove_segments<Piece, Source, Sink>;
  Grouping grouping(queue, problem, {may_sort}, arena);
  Tiles tiles = tiles_for<Piece>(queue, problem, prove, Sink::kThreads,
                                 queue.properties().tuning.launches.exact_segment_waves);
  // This kernel's arithmetic is long enough to hide a prefetch, on any row of a cache line or more.
  tiles.looks_ahead = tiles.lanes >= 8;
  const BlockShape block{Fallback::kThreads};
  Tiles fallback_tiles =
      cut_tiles(queue.properties(), problem,
                {queue.resident_threads(recompute, block), 1, block.threads, /*least_size=*/64});
  const auto row_marks = round_up<std::int64_t>(tiles.lanes, sizeof(std::uint32_t));
  const std::int64_t batch_marks = problem.slots * row_marks;
  const Rows<std::uint8_t> marks{arena.take<std::uint8_t>(problem.batches * batch_marks),
                                 batch_marks, row_marks};
  const auto carries = take_carries<EstimateJoin::Carry>(tiles, arena);
  const auto wide_carries = take_carries<typename Fallback::Carry>(fallback_tiles, arena);
  auto* const aside = arena.take<typename Fallback::Carry>(
      fallback_tiles.per_span * fallback_tiles.spans > 1 ? fallback_tiles.blocks() * block.threads
                                                         : 0);
  if (arena.measuring()) return;

  tiles.groups = fallback_tiles.groups = grouping.run();
  const EstimateJoin estimates{goal, {marks, __builtin_ctz(Piece::kElements)}, written};
  const std::size_t out_size = size_of(goal.rounding.out.dtype);
  queue.launch(prove, tiles.blocks() * Sink::kThreads, {Sink::kThreads}, tiles, source,
               {estimates,
                {problem.out, out_size},
                {marks, 1},
                carries,
                rounds_inline(goal.rounding, problem.dtype)});
  join_carries(queue, tiles, carries, estimates);

  const Fallback fallback{estimates, wide_carries, aside, problem.slots};
  queue.only_if(goal.needs_fallback, [&] {
    queue.launch(recompute, fallback_tiles.blocks() * block.threads, block, fallback_tiles,
                 Reread::of(problem), fallback);
    join_carries(queue, fallback_tiles, wide_carries, fallback);
  });
}

}  // namespace

template <class T>
void round_segments(Queue& queue, const Problem& problem, bool may_sort, Arena& arena) {
  using Vector = VectorPiece<T, 8>;
  using Gathered = GatheredRows<Sum<T>>;
  const Rounding& rounding = problem.get<RoundedSegments>().rounding;
  const bool is_plain_sum = !rounding.mean && rounding.is_plain(dtype_of<T>());
  const bool has_vectors = has_packs(problem, Vector::kElements);
  with_fill(queue, problem, arena, [&](WrittenSlots written) {
    const auto in_vectors = [&](auto general, const auto& source) {
      round_segments_from<T, Vector, decltype(general)::value>(queue, problem, source, written,
                                                               may_sort, arena);
    };
    const auto from = [&](auto general, const auto& source) {
      if (has_vectors) return in_vectors(general, source);
      round_segments_from<T, VectorPiece<T, 1>, decltype(general)::value>(queue, problem, source,
                                                                          written, may_sort, arena);
    };
    if (is_plain_sum && !problem.is_fused())
      return from(std::false_type(), PlainRows<Sum<T>>{{problem.values, sizeof(T)}});
    // Products of f32 are f32 again, so they need no general sink.
    if constexpr (std::is_same_v<T, float>) {
      if (problem.gate) return in_vectors(std::false_type(), GatedRows<Sum<T>>::of(problem));
      if (is_plain_sum && has_vectors) return in_vectors(std::false_type(), Gathered::of(problem));
    }
    from(std::true_type(), Gathered::of(problem));
  });
}
#define STREW_INSTANTIATE(T) template void round_segments<T>(Queue&, const Problem&, bool, Arena&);
STREW_VALUE_TYPES(STREW_INSTANTIATE)

}  // namespace strew::detail::gpu
