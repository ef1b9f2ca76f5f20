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

  [[nodiscard]] __device__ Segment chunk(std::uint32_t number) const {
    return {nullptr, number * chunks.size, chunks.size};
  }

  // A block takes a chunk that lies within one bag, and a bag that is long.
  [[nodiscard]] __device__ bool needs_block(std::uint32_t number, bool is_chunk,
                                            const FaultRecord& faults) const {
    if (!is_chunk) return bag(number, faults).count > chunks.most_alone;
    const std::int64_t first = chunk(number).begin;
    const std::int64_t next = count_not_above(given.offsets, given.resolved.slots + 1, first);
    return next != 0 && next <= given.resolved.slots && offset(next) >= first + chunks.size;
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

// What a block works on: one panel of columns of one batch, and some items. In the first pass those
// are every `chunks.blocks`th chunk, and in the second they are a bag for each team.
struct BlockItems {
  __device__ BlockItems(const OffsetBags& bags, bool are_chunks) {
    const OwnersPlan& plan = bags.plan;
    const unsigned shares = are_chunks ? bags.chunks.blocks : plan.shares;
    const unsigned share = blockIdx.x / plan.panels % shares;
    batch = blockIdx.x / plan.panels / shares;
    team = threadIdx.x / plan.panel_lanes;
    lane = blockIdx.x % plan.panels * plan.panel_lanes + threadIdx.x % plan.panel_lanes;
    is_active = team < plan.teams() && lane < plan.lanes;
    first = are_chunks ? share : share * plan.slots_each;
    step = are_chunks ? shares : 1;
    count = are_chunks ? ceil_div(bags.chunks.count - share, shares)
                       : std::min<std::int64_t>(plan.slots_each, bags.given.resolved.slots - first);
  }

  [[nodiscard]] __device__ std::uint32_t number_of(unsigned item) const {
    return first + item * step;
  }

  unsigned batch;
  unsigned team;
  unsigned lane;  // Among all those across the row.
  bool is_active;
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

// A thread keeps to one piece of the row. In the first round, each team takes its own item if that
// is short. Each later round is an item that all the teams share.
template <class Piece, class T, class Reducer, class Partial>
__global__ void __launch_bounds__(kBlockThreads, Reducer::kBlocksEach)
    reduce_offset_bags(LaunchPredicate predicate, const STREW_GRID_CONSTANT OffsetBags bags,
                       const STREW_GRID_CONSTANT OwnedTerms<T> terms,
                       const STREW_GRID_CONSTANT Reducer reducer, Partial* chunk_results,
                       const bool takes_chunks, const ByteRows out, const Epilogue epilogue) {
  __shared__ bool is_for_block[kBlockThreads];
  if (!predicate.wait_and_test()) return;
  const BlockItems items(bags, takes_chunks);
  const Place at{items.batch, 0, std::int64_t{items.lane} * Piece::kElements};
  const FaultRecord& faults = terms.rows.faults;
  const bool is_shared_item = threadIdx.x < items.count &&
                              bags.needs_block(items.number_of(threadIdx.x), takes_chunks, faults);
  is_for_block[threadIdx.x] = is_shared_item;
  const unsigned rounds = 1 + (__syncthreads_or(is_shared_item) != 0 ? items.count : 0);

  const unsigned lanes = bags.plan.lanes;
  // A call with no chunks has no array to point into.
  const unsigned lane = bags.chunks.count != 0 ? items.lane : 0;
  Partial* const of_chunks =
      chunk_results + std::int64_t{items.batch} * bags.chunks.count * lanes + lane;
#pragma unroll 1
  for (unsigned round = takes_chunks ? 1 : 0; round < rounds; ++round) {
    const bool is_shared = round != 0;
    const unsigned item = is_shared ? round - 1 : items.team;
    if (item >= items.count || is_for_block[item] != is_shared) continue;
    const std::uint32_t number = items.number_of(item);
    const Segment whole = takes_chunks ? bags.chunk(number) : bags.bag(number, faults);
    const unsigned parts = is_shared ? bags.plan.teams() : 1;
    const unsigned part = is_shared ? items.team : 0;
    const Partial* const stored = is_shared && !takes_chunks ? of_chunks : nullptr;

    Partial partial;
    partial.clear();
    if (items.is_active) reduce_share<Piece>(partial, bags, terms, at, whole, part, parts, stored);
    if (is_shared) merge_across_teams(partial, shared_memory<Partial>(), bags.plan);
    if (!items.is_active || part != 0) continue;

    void* const to = Column(out, items.batch, at.column).at<void>(number);
    if (takes_chunks) {
      of_chunks[std::int64_t{number} * lanes] = partial;
    } else if (partial.count() != 0) {
      reducer.template finish<Piece>(partial, epilogue, to, at.in_row(number), terms, whole);
    } else {
      write_empty<Piece, T>(epilogue, to);
    }
  }
  if (!takes_chunks && terms.gathering.has_rows) bags.check_outside(terms.rows);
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
