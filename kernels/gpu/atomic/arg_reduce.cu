// Minima and maxima with their positions, by the packed keys that plans/packed_keys.h describes.
#include <cstdint>
#include <type_traits>

#include "strew/kernels/gpu/atomic/atomic.h"
#include "strew/kernels/gpu/atomic/direct.h"
#include "strew/kernels/gpu/atomic/plans/contention.h"
#include "strew/kernels/gpu/atomic/plans/packed_keys.h"
#include "strew/kernels/gpu/atomic/privatized.h"
#include "strew/kernels/gpu/atomic/tables/indexed_updates.h"
#include "strew/kernels/gpu/primitives/fill_unmarked.h"
#include "strew/kernels/gpu/primitives/for_each_place.h"
#include "strew/kernels/gpu/primitives/ranking.h"

namespace strew::detail::gpu {
namespace {

using PackedKey = std::int64_t;
constexpr PackedKey kLastPosition = (PackedKey{1} << kPositionBits) - 1;

// What an Elements converts to and from.
template <class Acc>
using NumberFor = std::conditional_t<std::is_integral_v<Acc>, std::int64_t, double>;

// Among equal values, the lowest position has the largest key.
template <class Acc>
struct KeyPacker {
  Ranking<Acc> ranking;

  __device__ Pack<PackedKey, 1> operator()(Pack<Acc, 1> value, std::int64_t position) const {
    return {
        {PackedKey{ranking.rank_of(value.at[0])} << kPositionBits | (kLastPosition - position)}};
  }
};

// Over the values.
template <class Acc>
struct WriteKeys {
  Rows<PackedKey> keys;
  Elements values;
  KeyPacker<Acc> packer;

  __device__ void operator()(Place at, const FaultRecord& /*faults*/) const {
    const auto value = static_cast<Acc>(values.load<NumberFor<Acc>>(at));
    keys.row(at.batch, at.row)[at.column] = packer({{value}}, at.row).at[0];
  }
};

// Over the output: turns each element's largest key into its value and position.
template <class Acc>
struct UnpackKeys {
  Elements out;
  ArgReduce arg_reduce;
  Ranking<Acc> ranking;

  __device__ void operator()(Place at, const FaultRecord& /*faults*/) const {
    auto& key = arg_reduce.positions.get<PackedKey>(at);
    const auto old = static_cast<Acc>(out.load<NumberFor<Acc>>(at));
    if (key < 0) return;
    const auto rank = static_cast<Bits<Acc>>(key >> kPositionBits);
    const bool stays = arg_reduce.include_self && ranking.rank_of(old) > rank;
    key = stays ? -1 : kLastPosition - (key & kLastPosition);
    if (!stays) out.store<NumberFor<Acc>>(at, ranking.value_of(rank));
  }
};

template <class Acc>
void reduce_keys_on_the_fly(Queue& queue, const Problem& of_keys, Strategy strategy,
                            const KeyPacker<Acc>& packer) {
  const Rows<PackedKey> best = of_keys.out.as<PackedKey>();
  const auto stream = [&](auto depth, const auto& shares) {
    using Shares = std::decay_t<decltype(shares)>;
    return IndexedUpdates<Acc, decltype(depth)::value, Shares, 1, KeyPacker<Acc>>(queue, of_keys,
                                                                                  shares, packer);
  };
  const WholeRows whole(of_keys, best);
  if (strategy == Strategy::direct) {
    return run_direct<Max<PackedKey>>(queue, of_keys,
                                      stream(std::integral_constant<int, 1>(), whole), {best.data},
                                      is_worth_aggregating(queue.properties(), of_keys));
  }
  const std::integral_constant<int, 4> depth;
  run_privatized<Max<PackedKey>, Max<PackedKey>>(
      queue, of_keys.value_grid(), of_keys.slots, stream(depth, whole),
      [&](unsigned columns) { return stream(depth, Panels(of_keys, best, columns)); }, {best.data});
}

template <class Acc>
void reduce_keys(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  const Ranking<Acc> ranking(problem.fold);
  Problem of_keys = max_of_keys(problem);
  if (!arena.measuring()) clear_positions(queue, problem, nullptr);
  // The keys are written out for a partition, which moves values without their positions, and for
  // narrow floats, which would otherwise need kernels of their own.
  if (strategy == Strategy::partitioned || problem.dtype != dtype_of<Acc>()) {
    const Rows<PackedKey> keys{arena.take<PackedKey>(problem.value_elements()),
                               problem.updates * problem.width, problem.width};
    if (!arena.measuring())
      for_each_place(queue, problem.value_grid(),
                     WriteKeys<Acc>{keys, problem.typed_values(), {ranking}});
    of_keys.values = keys.as<const void>();
    scatter_by_atomics<PackedKey>(queue, of_keys, strategy, arena);
  } else if (!arena.measuring()) {
    reduce_keys_on_the_fly<Acc>(queue, of_keys, strategy, {ranking});
  }
  if (arena.measuring()) return;
  for_each_place(queue, {problem.batches, problem.slots, problem.width},
                 UnpackKeys<Acc>{problem.typed_out(), problem.get<ArgReduce>(), ranking});
}

}  // namespace

void arg_reduce_by_atomics(Queue& queue, const Problem& problem, Strategy strategy, Arena& arena) {
  (is_integer(problem.dtype) ? reduce_keys<std::int32_t> : reduce_keys<float>)(queue, problem,
                                                                               strategy, arena);
}

}  // namespace strew::detail::gpu
