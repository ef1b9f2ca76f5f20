// Picks the source, the sink and the piece of a row with which to walk a problem's segments.
//
// Compiled once for each group of value types, which the build lists in STREW_VALUE_TYPES.
#include <type_traits>

#include "strew/kernels/gpu/primitives/fill.h"
#include "strew/kernels/gpu/primitives/fill_unmarked.h"
#include "strew/kernels/gpu/segmented/atomic_sink.h"
#include "strew/kernels/gpu/segmented/dotted_rows.h"
#include "strew/kernels/gpu/segmented/epilogue_sink.h"
#include "strew/kernels/gpu/segmented/gated_rows.h"
#include "strew/kernels/gpu/segmented/launch.h"
#include "strew/kernels/gpu/segmented/segmented.h"
#include "strew/kernels/gpu/segmented/summary_sink.h"

namespace strew::detail::gpu {
namespace {

template <class R, class Sink>
void fold_segments(Queue& queue, const Problem& problem, const Sink& sink, bool may_sort,
                   Arena& arena) {
  using T = typename R::Value;
  const auto from = [&](const auto& source) {
    using Vector = VectorPiece<T, std::decay_t<decltype(source)>::kMostElements>;
    if (has_packs(problem, Vector::kElements)) {
      launch_walk<Vector>(queue, problem, source, sink, may_sort, arena);
    } else {
      launch_walk<StridedPiece<T>>(queue, problem, source, sink, may_sort, arena);
    }
  };
  const ByteRows values(problem.values, sizeof(T));
  if constexpr (!std::is_same_v<R, Product<T>>) {
    if (problem.is<Gathering>()) return from(GatheredRows<R>::of(problem));
  }
  if constexpr (std::is_same_v<R, Sum<T>> && is_float<T> && Sink::kHasCarries) {
    if (const auto* const centring = problem.get_if<Centring>()) {
      const Rows<const void> centres{centring->centres, problem.slots * problem.width,
                                     problem.width};
      return from(CentredRows<R>{{values}, *centring, {centres, sizeof(typename R::Acc)}});
    }
  }
  from(PlainRows<R>{values});
}

template <class R>
void fold_with_dots(Queue& queue, const Problem& problem, const EpilogueSink<R>& sink,
                    bool may_sort, Arena& arena) {
  using Acc = typename R::Acc;
  using Source = DottedRows<R>;
  const DotParts parts = DotParts::of(problem);
  Acc* const partial_dots =
      arena.take<Acc>(parts.count * round_up<std::int64_t>(problem.updates, Groups::kStep));
  const Source source{GatheredRows<R>::of(problem), ByteRows(problem.its_dots().own), partial_dots,
                      parts.lanes};
  const Groups groups = launch_walk<VectorPiece<typename R::Value, Source::kMostElements>>(
      queue, problem, source, sink, may_sort, arena);
  if (!arena.measuring()) join_dots(queue, problem, groups, parts, partial_dots);
}

template <class R>
void fold_segments(Queue& queue, const Problem& problem, bool may_sort, Arena& arena) {
  using T = typename R::Value;
  const ByteRows out(problem.typed_out());
  if constexpr (has_atomic_sink<R>) {
    if (!is_float<T> || !(problem.epilogue || problem.is<InOrder>() || problem.is<Centring>()))
      return fold_segments<R>(queue, problem, AtomicSink<R>{out}, may_sort, arena);
  }
  if constexpr (is_float<T> || !has_atomic_sink<R>) {
    with_fill(queue, problem, arena, [&](WrittenSlots written) {
      const EpilogueSink<R> sink{
          out, problem.epilogue.value_or(Epilogue{problem.typed_out().dtype}), written};
      if constexpr (std::is_same_v<R, Sum<T>> && sizeof(T) > 1) {
        if (problem.dots) return fold_with_dots(queue, problem, sink, may_sort, arena);
      }
      if constexpr (std::is_same_v<R, Sum<float>>) {
        if (problem.gate) {
          launch_walk<VectorPiece<T, GatedRows<R>::kMostElements>>(
              queue, problem, GatedRows<R>::of(problem), sink, may_sort, arena);
          return;
        }
      }
      fold_segments<R>(queue, problem, sink, may_sort, arena);
    });
  }
}

// `beside` is where the summary's second result goes.
template <class T, class Summary>
void summarise_with(Queue& queue, const Problem& problem, const Summary& summary,
                    const Elements& beside, bool may_sort, Arena& arena) {
  using Vector = VectorPiece<T, Summary::kMostElements>;
  const PlainRows<Max<T>> source{{problem.values, sizeof(T)}};
  const SummarySink<Summary> sink{summary, {}};
  if (has_packs(problem, Vector::kElements) &&
      beside.holds_packs(Vector::kElements, problem.width)) {
    launch_walk<Vector>(queue, problem, source, sink, may_sort, arena);
  } else {
    launch_walk<StridedPiece<T>>(queue, problem, source, sink, may_sort, arena);
  }
}

template <class T>
void summarise_segments(Queue& queue, const Problem& problem, bool may_sort, Arena& arena) {
  if (const auto* const arg_reduce = problem.get_if<ArgReduce>()) {
    // Clearing all positions first would write most of them twice.
    bool* const has_winner = arena.take<bool>(problem.slots);
    if (!arena.measuring()) fill(queue, has_winner, problem.slots);
    summarise_with<T>(queue, problem, ArgReduceSummary<T>(problem, *arg_reduce, has_winner),
                      arg_reduce->positions, may_sort, arena);
    if (!arena.measuring()) clear_positions(queue, problem, has_winner);
  } else if constexpr (is_float<T>) {
    const Elements& sums = problem.get<SoftmaxSums>().sums;
    summarise_with<T>(queue, problem, Exponentials<Wide<T>>(problem, sums), sums, may_sort, arena);
  }
}

}  // namespace

template <class T>
void scatter_by_segments(Queue& queue, const Problem& problem, bool may_sort, Arena& arena) {
  if (problem.has_second_result()) return summarise_segments<T>(queue, problem, may_sort, arena);
  visit_reduction<T>(problem.fold, [&](auto reduction) {
    fold_segments<decltype(reduction)>(queue, problem, may_sort, arena);
  });
}
#define STREW_INSTANTIATE(T) \
  template void scatter_by_segments<T>(Queue&, const Problem&, bool, Arena&);
STREW_VALUE_TYPES(STREW_INSTANTIATE)

}  // namespace strew::detail::gpu
