// Compiled once for each group of float types, which the build lists in STREW_VALUE_TYPES.
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/kernels/gpu/owned/fan_in.h"
#include "strew/kernels/gpu/owned/listing.h"
#include "strew/kernels/gpu/owned/offsets.h"
#include "strew/kernels/gpu/owned/owned.h"
#include "strew/kernels/gpu/owned/reducers.h"
#include "strew/kernels/gpu/owned/results.h"
#include "strew/kernels/gpu/owned/tables.h"
#include "strew/kernels/gpu/owned/terms.h"
#include "strew/kernels/gpu/segmented/launch.h"

namespace strew::detail::gpu {
namespace {

// A team of a block's threads takes one slot at a time. Afterwards, all the teams together take
// each long segment, and the first of them merges their partial results.
template <class Piece, class T, class Reducer>
__global__ void __launch_bounds__(kBlockThreads, Reducer::kBlocksEach)
    reduce_own_slots(LaunchPredicate predicate, const STREW_GRID_CONSTANT Owners owners,
                     const STREW_GRID_CONSTANT OwnedTerms<T> terms,
                     const STREW_GRID_CONSTANT Reducer reducer, const ByteRows out,
                     const Epilogue epilogue) {
  using Partial = typename Reducer::template Partial<Piece>;
  static_assert(sizeof(Partial) <= kMostPartialBytes);
  if (!predicate.wait_and_test()) return;
  const OwnersPlan& plan = owners.plan;
  const auto [share, batch, team, lane, is_active] =
      OwnerPlace(plan, plan.shares, blockIdx.x, threadIdx.x);
  const unsigned teams = plan.teams();

  auto* const partials = shared_memory<Partial>();
  const Listing listing(owners, terms.gathering.has_rows ? &terms.rows : nullptr, share,
                        partials + kBlockThreads);
  const unsigned rounds_alone = ceil_div(plan.slots_each, teams);
#pragma unroll 1
  for (unsigned round = 0; round < rounds_alone + listing.long_count(); ++round) {
    const bool is_shared = round >= rounds_alone;
    const unsigned own =
        is_shared ? listing.long_slots()[round - rounds_alone] : round * teams + team;
    const Place first{batch, listing.slot(own), std::int64_t{lane} * Piece::kElements};
    const bool has_slot = is_active && own < plan.slots_each && first.row < owners.index.size;
    if (!is_shared && !has_slot) continue;
    const Segment whole = listing.segment(own);
    if (!is_shared && whole.list != nullptr && whole.count > kLongSegment) continue;

    Partial partial;
    partial.clear();
    if (has_slot) {
      terms.template for_each<Piece, 4>(is_shared ? whole.share(team, teams) : whole, first,
                                        [&](auto value) { partial.add(value); });
    }
    if (is_shared) {
      merge_across_teams(partial, partials, plan);
      if (team != 0 || !has_slot) continue;
    }

    void* const to = Column(out, batch, first.column).at<void>(first.row);
    if (partial.count() != 0) {
      reducer.template finish<Piece>(partial, epilogue, to, first, terms, whole);
    } else {
      write_empty<Piece, T>(epilogue, to);
    }
  }
}

template <class Piece, class T, class Reducer>
void launch_owners(Queue& queue, const Problem& problem, const OwnedTerms<T>& terms,
                   const Reducer& reducer, const Arena& arena) {
  if (arena.measuring()) return;
  const auto kernel = reduce_own_slots<Piece, T, Reducer>;
  Owners owners{plan_owners(queue.properties(), problem, Piece::kElements),
                {{}, problem.slots, queue.faults()},
                static_cast<std::uint32_t>(problem.updates),
                0};
  BlockShape block;
  if (const auto* const bags = problem.get_if<Bags>()) {
    owners.fan_in = static_cast<std::uint32_t>(bags->fan_in);
  } else {
    owners.index.index = AxisIndex::of(problem.op, nullptr, problem.index());
    block.shared_bytes = kBlockThreads * sizeof(typename Reducer::template Partial<Piece>) +
                         listing_bytes(problem.updates, owners.plan.slots_each);
    queue.grant_shared_memory(kernel, block);
  }
  queue.launch(kernel, owners.plan.blocks(problem.batches) * kBlockThreads, block, owners, terms,
               reducer, ByteRows(problem.typed_out()), problem.its_epilogue());
}

template <class Piece, class T>
void reduce_in_pieces(Queue& queue, const Problem& problem, const OwnedTerms<T>& terms,
                      Arena& arena) {
  const auto* const bags = problem.get_if<Bags>();
  const auto reduce = [&](const auto& reducer) {
    if constexpr (!std::is_same_v<decltype(reducer), const Proving<double>&>) {
      if (bags != nullptr && bags->has_offsets)
        return reduce_by_offsets<Piece>(queue, problem, terms, reducer, arena);
    }
    launch_owners<Piece>(queue, problem, terms, reducer, arena);
  };
  const auto sum = [&](const auto& reducer) {
    if constexpr (Piece::kElements > 1) {
      if (bags != nullptr && !bags->has_offsets) {
        if (!arena.measuring()) sum_by_fan_in<Piece>(queue, problem, terms, reducer);
        return;
      }
    }
    reduce(reducer);
  };
  if (const auto* const goal = problem.get_if<RoundedSegments>()) return sum(Proving<T>{*goal});
  if (problem.fold == Fold::sum) return sum(Folding<Sum<T>>{});
  problem.fold == Fold::min ? reduce(Folding<Min<T>>{}) : reduce(Folding<Max<T>>{});
}

}  // namespace

template <class T>
void reduce_by_owners(Queue& queue, const Problem& problem, Arena& arena) {
  if (suits_owned_tables(queue.properties(), problem))
    return reduce_in_owned_tables<T>(queue, problem, arena);
  using Vector = VectorPiece<T, 8>;
  const auto terms = OwnedTerms<T>::of(queue, problem);
  // Scratch memory is measured before its addresses are known, but it is always aligned.
  has_packs(problem, Vector::kElements) && terms.block_width % Vector::kElements == 0
      ? reduce_in_pieces<Vector>(queue, problem, terms, arena)
      : reduce_in_pieces<VectorPiece<T, 1>>(queue, problem, terms, arena);
}
#define STREW_INSTANTIATE(T) template void reduce_by_owners<T>(Queue&, const Problem&, Arena&);
STREW_VALUE_TYPES(STREW_INSTANTIATE)

}  // namespace strew::detail::gpu
