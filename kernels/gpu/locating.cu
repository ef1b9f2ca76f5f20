#include <cstdint>
#include <type_traits>

#include "strew/kernels/gpu/direct.h"
#include "strew/kernels/gpu/indexed_updates.h"
#include "strew/kernels/gpu/locating.h"
#include "strew/kernels/gpu/no_positions.h"
#include "strew/kernels/gpu/pipelines.h"
#include "strew/kernels/gpu/places.h"
#include "strew/kernels/gpu/privatized.h"
#include "strew/kernels/gpu/ranking.h"

namespace strew::detail::gpu {
namespace {

using Bid = std::int64_t;
constexpr Bid kLastPosition = (Bid{1} << kPositionBits) - 1;

// What an Elements converts to and from.
template <class Acc>
using NumberFor = std::conditional_t<std::is_integral_v<Acc>, std::int64_t, double>;

// Among equal values, the lowest position bids highest.
template <class Acc>
struct Bidding {
  Ranking<Acc> ranking;

  __device__ Pack<Bid, 1> operator()(Pack<Acc, 1> value, std::int64_t position) const {
    return {{Bid{ranking.rank_of(value.at[0])} << kPositionBits | (kLastPosition - position)}};
  }
};

template <class Acc>
struct WriteBids {
  Rows<Bid> bids;
  Elements values;
  Bidding<Acc> bidding;

  __device__ void operator()(Place at, const FaultRecord& /*faults*/) const {
    const auto value = static_cast<Acc>(values.load<NumberFor<Acc>>(at));
    bids.row(at.batch, at.row)[at.column] = bidding({{value}}, at.row).at[0];
  }
};

template <class Acc>
struct SettleBids {
  Elements out;
  Locating locating;
  Ranking<Acc> ranking;

  __device__ void operator()(Place at, const FaultRecord& /*faults*/) const {
    Bid& bid = locating.positions.get<Bid>(at);
    const auto old = static_cast<Acc>(out.load<NumberFor<Acc>>(at));
    if (bid < 0) return;
    const auto rank = static_cast<Bits<Acc>>(bid >> kPositionBits);
    const bool stays = locating.include_self && ranking.rank_of(old) > rank;
    bid = stays ? -1 : kLastPosition - (bid & kLastPosition);
    if (!stays) out.store<NumberFor<Acc>>(at, ranking.value_of(rank));
  }
};

template <class Acc>
void bid_from_values(Queue& queue, const Problem& auction, Strategy strategy,
                     const Bidding<Acc>& bidding) {
  const Rows<Bid> best = auction.out.as<Bid>();
  const auto stream = [&](auto depth, const auto& shares) {
    using Shares = std::decay_t<decltype(shares)>;
    return IndexedUpdates<Acc, decltype(depth)::value, Shares, 1, Bidding<Acc>>(queue, auction,
                                                                                shares, bidding);
  };
  const WholeRows whole(auction, best);
  if (strategy == Strategy::direct) {
    return run_direct<Max<Bid>>(queue, stream(std::integral_constant<int, 1>(), whole), {best.data},
                                is_worth_merging(auction));
  }
  const std::integral_constant<int, 4> depth;
  run_privatized<Max<Bid>, Max<Bid>>(
      queue, auction.value_grid(), auction.slots, stream(depth, whole),
      [&](unsigned columns) { return stream(depth, Panels(auction, best, columns)); }, {best.data});
}

template <class Acc>
void locate(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  const Ranking<Acc> ranking(problem.fold);
  Problem auction = auction_for(problem);
  if (!arena.measuring()) clear_positions(queue, problem, nullptr);
  // A partition moves values without their positions. Narrow floats would need kernels of their
  // own.
  if (strategy == Strategy::partitioned || problem.dtype != dtype_of<Acc>()) {
    const Rows<Bid> bids{arena.take<Bid>(problem.value_elements()), problem.updates * problem.width,
                         problem.width};
    const Elements values{const_cast<void*>(problem.values.data), problem.dtype,
                          problem.values.batch_stride, problem.values.row_stride};
    if (!arena.measuring())
      for_each_place(queue, problem.value_grid(), WriteBids<Acc>{bids, values, {ranking}});
    auction.values = bids.as<const void>();
    scatter<Bid>(queue, auction, strategy, arena);
  } else if (!arena.measuring()) {
    bid_from_values<Acc>(queue, auction, strategy, {ranking});
  }
  if (arena.measuring()) return;
  const Elements out{problem.out.data, problem.dtype, problem.out.batch_stride,
                     problem.out.row_stride};
  for_each_place(queue, {problem.batches, problem.slots, problem.width},
                 SettleBids<Acc>{out, std::get<Locating>(problem.summary), ranking});
}

}  // namespace

void locate_by_atomics(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  (is_integer(problem.dtype) ? locate<std::int32_t> : locate<float>)(queue, problem, strategy,
                                                                     arena);
}

}  // namespace strew::detail::gpu
