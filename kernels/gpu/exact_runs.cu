// Segmented and grouped for exact sums: one walk in f64 that proves its results, and a second at
// full width, whose kernels return at once unless the first left some in doubt.
//
// Compiled once for each float type, which the build names in STREW_VALUE_TYPE.
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "strew/kernels/gpu/pipelines.h"
#include "strew/kernels/gpu/redone_runs.h"
#include "strew/kernels/gpu/rounded_runs.h"
#include "strew/kernels/gpu/segmented.h"

namespace strew::detail::gpu {
namespace {

// Five small blocks leave a thread 96 registers, which a plain walk needs; a call needs more. Sinks
// are passed to functions by reference, which would copy an ordinary parameter to the stack.
template <class Piece, class Source, class Sink>
__global__ void __launch_bounds__(Sink::kThreads, Sink::kIsGeneral ? 4 : 5)
    prove_runs(Turn turn, const Tiles tiles, const Source source,
               const STREW_GRID_CONSTANT Sink sink) {
  if (turn.take()) walk_tiles<Piece>(tiles, source, sink);
}

template <class T, class Sink = RedoneRuns<Wide<T>>>
__global__ void __launch_bounds__(Sink::kThreads)
    redo_runs(Turn turn, const Tiles tiles, const GatheredRows<Sum<T>> source,
              const STREW_GRID_CONSTANT Sink sink) {
  if (turn.take()) walk_tiles<VectorPiece<T, 1>>(tiles, source, sink);
}

template <class T>
GatheredRows<Sum<T>> terms_of(const Problem& problem) {
  return {{problem.values, sizeof(T)}, problem.gathering()};
}

template <class T, class Piece, class Source>
void round_runs_from(Queue& queue, const Problem& problem, const Source& source, bool may_sort,
                     Arena& arena) {
  using Redone = RedoneRuns<Wide<T>>;
  const auto& goal = std::get<RoundedRuns>(problem.exactness);
  // Products, and the old values of a wider output, have the precision of the accumulator.
  constexpr bool kGeneral = std::is_same_v<Source, GatheredRows<Sum<T>>>;
  using Term = std::conditional_t<kGeneral, Wide<T>, T>;
  using Sink = ProvedRuns<T, Term, kGeneral>;
  const auto prove = prove_runs<Piece, Source, Sink>;
  Grouping grouping(queue, problem, {may_sort}, arena);
  Tiles tiles = tiles_for<Piece>(queue, problem, prove, Sink::kThreads, /*waves=*/2);
  // Its arithmetic takes long enough to hide a miss, on any row of a cache line or more.
  tiles.looks_ahead = tiles.lanes >= 8;
  const BlockShape block{Redone::kThreads};
  Tiles redone_tiles =
      cut_tiles(queue.properties(), problem,
                {queue.resident_threads(redo_runs<T>, block), 1, block.threads, /*least_size=*/64});
  const auto row_marks = round_up<std::int64_t>(tiles.lanes, sizeof(std::uint32_t));
  const std::int64_t batch_marks = problem.slots * row_marks;
  const Rows<std::uint8_t> marks{arena.take<std::uint8_t>(problem.batches * batch_marks),
                                 batch_marks, row_marks};
  const auto carries = take_carries<Estimate>(tiles, arena);
  const auto wide_carries = take_carries<typename Redone::Carry>(redone_tiles, arena);
  auto* const aside = arena.take<typename Redone::Carry>(
      redone_tiles.per_span * redone_tiles.spans > 1 ? redone_tiles.blocks() * block.threads : 0);
  if (arena.measuring()) return;

  tiles.groups = redone_tiles.groups = grouping.run();
  const EstimatedRuns runs{goal, {marks, __builtin_ctz(Piece::kElements)}};
  const std::size_t out_size = size_of(goal.rounding.out.dtype);
  const bool is_plain =
      goal.rounding.is_plain(dtype_of<T>()) || goal.rounding.is_plain(dtype_of<Term>());
  queue.launch(prove, tiles.blocks() * Sink::kThreads, {Sink::kThreads}, tiles, source,
               {runs, {problem.out, out_size}, {marks, 1}, carries, is_plain});
  join_carries(queue, tiles, carries, runs);

  const Redone redone{runs, wide_carries, aside, problem.slots};
  queue.only_if(goal.doubt, [&] {
    queue.launch(redo_runs<T>, redone_tiles.blocks() * block.threads, block, redone_tiles,
                 terms_of<T>(problem), redone);
    join_carries(queue, redone_tiles, wide_carries, redone);
  });
}

}  // namespace

template <class T>
void round_runs(Queue& queue, const Problem& problem, bool may_sort, Arena& arena) {
  const auto from = [&](const auto& source, auto most_elements) {
    using Vector = VectorPiece<T, decltype(most_elements)::value>;
    if (has_packs<Vector::kElements, T>(problem)) {
      round_runs_from<T, Vector>(queue, problem, source, may_sort, arena);
    } else {
      round_runs_from<T, VectorPiece<T, 1>>(queue, problem, source, may_sort, arena);
    }
  };
  if (!problem.is_fused() &&
      std::get<RoundedRuns>(problem.exactness).rounding.is_plain(dtype_of<T>())) {
    from(PlainRows<Sum<T>>{{problem.values, sizeof(T)}}, std::integral_constant<int, 8>());
  } else {
    from(terms_of<T>(problem), std::integral_constant<int, 4>());
  }
}
template void round_runs<STREW_VALUE_TYPE>(Queue&, const Problem&, bool, Arena&);

}  // namespace strew::detail::gpu
