// Bags from offsets, whose lengths the host does not know. A team of threads takes a short bag by
// itself, and all the teams of its block share a long one.
//
// One bag could hold most of the updates, and leave the other blocks idle. So the updates are also
// cut into equal chunks, and a first pass reduces each chunk that lies within one bag. Usually
// there is none, and that pass only searches the offsets.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/gpu/owned/results.h"
#include "strew/kernels/gpu/owned/terms.h"
#include "strew/kernels/gpu/plans/owners.h"

namespace strew::detail::gpu {

struct OffsetBags {
  OwnersPlan plan;
  ChunksPlan chunks;
  ResolveOffsets given;

  [[nodiscard]] __device__ std::int64_t offset(std::int64_t slot) const {
    const Elements& offsets = given.offsets;
    return IndexMap{offsets.data, offsets.dtype == DType::i64, Bounds::error}.at(slot);
  }

  // A bag whose offsets are bad is reported, and is empty.
  [[nodiscard]] __device__ Segment bag(std::int64_t slot, const FaultRecord& faults) const {
    const std::int64_t begin = offset(slot);
    const std::int64_t end = offset(slot + 1);
    if (__builtin_expect(0 <= begin && begin <= end && end <= given.updates, 1))
      return Segment::between(begin, end);
    report(slot, faults);
    return {};
  }

  // A chunk that does not lie within one bag is empty.
  [[nodiscard]] __device__ Segment chunk(std::uint32_t number) const {
    const std::uint32_t first = number * chunks.size;
    const std::int64_t next =
        count_not_above(given.offsets, given.resolved.slots + 1, std::int64_t{first});
    const bool is_within =
        next != 0 && next <= given.resolved.slots && offset(next) >= first + chunks.size;
    return {nullptr, first, is_within ? chunks.size : 0};
  }

  // Nothing else reads the sources of the updates that lie outside every bag.
  __device__ void check_outside(const GivenIndex& rows) const {
    const auto clamped = [&](std::int64_t slot) {
      return std::clamp<std::int64_t>(offset(slot), 0, given.updates);
    };
    const std::int64_t begin = clamped(0);
    const std::int64_t inside = std::max(clamped(given.resolved.slots), begin) - begin;
#pragma unroll 1
    for (std::int64_t i = thread_number(); i < given.updates - inside; i += thread_count())
      static_cast<void>(rows.by_policy(i < begin ? i : i + inside));
  }

 private:
  __device__ __attribute__((noinline)) void report(std::int64_t slot,
                                                   const FaultRecord& faults) const {
    given.check(slot, faults);
    given.check(slot + 1, faults);
  }
};

// The items that a block works on. In the first pass those are every `chunks.blocks`th chunk, and
// in the second they are a few bags for each team.
struct BlockItems : OwnerPlace {
  __device__ BlockItems(const OffsetBags& bags, bool are_chunks)
      : OwnerPlace(bags.plan, are_chunks ? bags.chunks.blocks : bags.plan.shares, blockIdx.x,
                   threadIdx.x),
        first(are_chunks ? share : share * bags.plan.slots_each),
        step(are_chunks ? bags.chunks.blocks : 1),
        count(are_chunks ? ceil_div(bags.chunks.count - share, step)
                         : std::min<std::int64_t>(bags.plan.slots_each,
                                                  bags.given.resolved.slots - first)) {}

  [[nodiscard]] __device__ std::uint32_t number_of(unsigned item) const {
    return first + item * step;
  }

  unsigned first;
  unsigned step;
  unsigned count;
};

// Reduces one of `parts` shares of some updates. If `of_chunks` is given, it holds this thread's
// result for each chunk that lies within them.
template <class Piece, class Partial, class T>
__device__ void reduce_share(Partial& partial, const OffsetBags& bags, const OwnedTerms<T>& terms,
                             Place at, const Segment& whole, unsigned part, unsigned parts,
                             const Partial* of_chunks) {
  const std::uint32_t size = bags.chunks.size;
  const std::uint32_t end = whole.begin + whole.count;
  const std::uint32_t stored = ceil_div(whole.begin, size);
  const std::uint32_t after = of_chunks != nullptr ? end / size : 0;
  const bool has_stored = stored < after;
  Segment rest = has_stored ? Segment::between(whole.begin, stored * size) : whole;
#pragma unroll 1
  for (int side = 0; side <= int{has_stored}; ++side, rest = Segment::between(after * size, end)) {
    terms.template for_each<Piece, 4>(rest.stretch(part, parts), at,
                                      [&](auto value) { partial.add(value); });
  }
  for (std::uint32_t chunk = stored + part; chunk < after; chunk += parts)
    partial.merge(of_chunks[std::int64_t{chunk} * bags.plan.lanes]);
}

// The updates of an item.
struct Extent {
  std::uint32_t begin;
  std::uint32_t count;
};

// One thread's part in its block's items.
template <class Piece, class T, class Reducer>
struct ItemWalk {
  using Partial = typename Reducer::template Partial<Piece>;

  // All the teams share each item that has more than `most_alone` updates.
  __device__ void share_long_items(std::uint32_t most_alone, Partial* chunk_results,
                                   bool are_chunks) const {
    const unsigned lanes = bags.plan.lanes;
    // A call with no chunks has no array to point into.
    const unsigned lane = bags.chunks.count != 0 ? items.lane : 0;
    Partial* const of_chunks =
        chunk_results + std::int64_t{items.batch} * bags.chunks.count * lanes + lane;
#pragma unroll 1
    for (unsigned item = 0; item < items.count; ++item) {
      if (extents[item].count <= most_alone) continue;
      Partial partial;
      partial.clear();
      if (items.is_active) {
        reduce_share<Piece>(partial, bags, terms, first(), updates_of(item), items.team,
                            bags.plan.teams(), are_chunks ? nullptr : of_chunks);
      }
      merge_across_teams(partial, shared_memory<Partial>(), bags.plan);
      if (!items.is_active || items.team != 0) continue;
      if (are_chunks) {
        of_chunks[std::int64_t{items.number_of(item)} * lanes] = partial;
      } else {
        write(partial, item);
      }
    }
  }

  // This loop stands apart from the other, since an exact sum has no register to spare for that.
  template <bool AreStored>
  __device__ void take_short_bags() const {
    const unsigned teams = bags.plan.teams();
#pragma unroll 1
    for (unsigned item = items.team; item < items.count; item += teams) {
      if (extents[item].count > bags.chunks.most_alone) continue;
      Partial partial;
      partial.clear();
      const auto add = [&](auto value) { partial.add(value); };
      if constexpr (AreStored) {
        terms.template for_each_stored<Piece>(updates_of(item), first(), add);
      } else {
        terms.template for_each<Piece, 4>(updates_of(item), first(), add);
      }
      write(partial, item);
    }
  }

  [[nodiscard]] __device__ Place first() const {
    return {items.batch, 0, std::int64_t{items.lane} * Piece::kElements};
  }

  [[nodiscard]] __device__ Segment updates_of(unsigned item) const {
    return {nullptr, extents[item].begin, extents[item].count};
  }

  __device__ void write(Partial& partial, unsigned bag) const {
    const Place at = first().in_row(items.first + bag);
    void* const to = Column(out, at.batch, at.column).at<void>(at.row);
    if (partial.count() != 0) {
      reducer.template finish<Piece>(partial, epilogue, to, at, terms, updates_of(bag));
    } else {
      write_empty<Piece, T>(epilogue, to);
    }
  }

  const OffsetBags& bags;
  const BlockItems& items;
  const Extent* extents;
  const OwnedTerms<T>& terms;
  const Reducer& reducer;
  const ByteRows& out;
  const Epilogue& epilogue;
};

template <class Piece, class T, class Reducer, class Partial>
__global__ void __launch_bounds__(kBlockThreads, Reducer::kBlocksEach)
    reduce_offset_bags(LaunchPredicate predicate, const STREW_GRID_CONSTANT OffsetBags bags,
                       const STREW_GRID_CONSTANT OwnedTerms<T> terms,
                       const STREW_GRID_CONSTANT Reducer reducer, Partial* chunk_results,
                       const bool takes_chunks, const STREW_GRID_CONSTANT ByteRows out,
                       const STREW_GRID_CONSTANT Epilogue epilogue) {
  __shared__ Extent extents[kBlockThreads];
  if (!predicate.wait_and_test()) return;
  const BlockItems items(bags, takes_chunks);
  Segment own = {};
  if (threadIdx.x < items.count) {
    const std::uint32_t number = items.number_of(threadIdx.x);
    own = takes_chunks ? bags.chunk(number) : bags.bag(number, terms.rows.faults);
  }
  extents[threadIdx.x] = {own.begin, own.count};

  const ItemWalk<Piece, T, Reducer> walk{bags, items, extents, terms, reducer, out, epilogue};
  const std::uint32_t most_alone = takes_chunks ? 0 : bags.chunks.most_alone;
  if (__syncthreads_or(own.count > most_alone) != 0)
    walk.share_long_items(most_alone, chunk_results, takes_chunks);
  if (takes_chunks) return;
  if (terms.gathering.has_rows) bags.check_outside(terms.rows);
  if (!items.is_active) return;
  if constexpr (Piece::kElements > 1) {
    if (terms.are_stored()) return walk.template take_short_bags<true>();
  }
  walk.template take_short_bags<false>();
}

template <class Piece, class T, class Reducer>
void reduce_by_offsets(Queue& queue, const Problem& problem, const OwnedTerms<T>& terms,
                       const Reducer& reducer, Arena& arena) {
  using Partial = typename Reducer::template Partial<Piece>;
  const OwnersPlan plan = plan_owners(queue.properties(), problem, Piece::kElements);
  const OffsetBags bags{plan,
                        plan_chunks(queue.properties(), problem, plan),
                        {problem.op,
                         AxisIndex::of(problem.op, nullptr, problem.get<Bags>().offsets).entries,
                         problem.updates,
                         {nullptr, problem.slots}}};
  auto* const results = arena.take<Partial>(problem.batches * bags.chunks.count * plan.lanes);
  if (arena.measuring()) return;
  for (const bool takes_chunks : {true, false}) {
    const std::int64_t shares = takes_chunks ? bags.chunks.blocks : plan.shares;
    queue.launch(reduce_offset_bags<Piece, T, Reducer, Partial>,
                 problem.batches * shares * plan.panels * kBlockThreads,
                 {kBlockThreads, kBlockThreads * sizeof(Partial)}, bags, terms, reducer, results,
                 takes_chunks, ByteRows(problem.typed_out()), problem.its_epilogue());
  }
}

}  // namespace strew::detail::gpu
