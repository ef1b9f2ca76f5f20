// Sums bags that all have one length. A team takes a few consecutive bags as one run of updates, so
// it has as many loads in flight for bags of one or two as for long ones.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/kernels/gpu/owned/results.h"
#include "strew/kernels/gpu/owned/terms.h"
#include "strew/kernels/gpu/plans/owners.h"

namespace strew::detail::gpu {

template <class Piece, class T, class Reducer>
__global__ void __launch_bounds__(kBlockThreads, Reducer::kBlocksEach)
    sum_equal_bags(LaunchPredicate predicate, const OwnersPlan plan, const Slot slots,
                   const std::uint32_t fan_in, const STREW_GRID_CONSTANT OwnedTerms<T> terms,
                   const STREW_GRID_CONSTANT Reducer reducer, const ByteRows out,
                   const Epilogue epilogue) {
  const auto [share, batch, team, lane, is_active] =
      OwnerPlace(plan, plan.shares, blockIdx.x, threadIdx.x);
  const unsigned bags_each = ceil_div(plan.slots_each, plan.teams());
  const std::int64_t begin = std::int64_t{share} * plan.slots_each;
  const std::int64_t first = begin + std::int64_t{team} * bags_each;
  const std::int64_t end =
      std::min({first + bags_each, begin + plan.slots_each, std::int64_t{slots}});
  if (!predicate.wait_and_test() || first >= end || !is_active) return;

  const Place at{batch, 0, std::int64_t{lane} * Piece::kElements};
  const Column results(out, batch, at.column);
  typename Reducer::template Partial<Piece> sums;
  sums.clear();
  auto slot = static_cast<Slot>(first);
  std::uint32_t left = fan_in;
  terms.template for_each<Piece, 4>(
      Segment::between(first * fan_in, end * fan_in), at, [&](auto value) { sums.add(value); },
      [&] {
        if (--left != 0) return;
        if (sums.count() != 0) {
          reducer.template finish<Piece>(sums, epilogue, results.at<void>(slot), at.in_row(slot),
                                         terms, {nullptr, slot * fan_in, fan_in});
        } else {
          write_empty<Piece, T>(epilogue, results.at<void>(slot));
        }
        sums.clear();
        left = fan_in;
        ++slot;
      });
}

template <class Piece, class T, class Reducer>
void sum_by_fan_in(Queue& queue, const Problem& problem, const OwnedTerms<T>& terms,
                   const Reducer& reducer) {
  const OwnersPlan plan = plan_owners(queue.properties(), problem, Piece::kElements);
  queue.launch(sum_equal_bags<Piece, T, Reducer>, plan.blocks(problem.batches) * kBlockThreads, {},
               plan, problem.slots, static_cast<std::uint32_t>(problem.get<Bags>().fan_in), terms,
               reducer, ByteRows(problem.typed_out()), problem.its_epilogue());
}

}  // namespace strew::detail::gpu
