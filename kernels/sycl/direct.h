// Direct, the only strategy on SYCL: a work-item owns one column of a few consecutive updates, and
// issues one atomic for each run of equal slots among them.
//
// It needs nothing of the device but atomics. A hot slot is slow unless its updates are adjacent.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "strew/atomics/dispatch.h"
#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/evicted_sums.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/sycl/queue.h"
#include "strew/kernels/types/elements.h"

namespace strew::detail::on_sycl {

// slot_of(position) is an update's slot, and value_of(batch, position, column) is an R::Acc. Only a
// long f32 sum passes an EvictedSums, because that uses f64, which a device may lack.
template <class R, class SlotOf, class ValueOf, class Evicted = std::nullptr_t>
void run_direct(Queue& queue, const Problem& problem, Rows<typename R::Acc> accs, SlotOf slot_of,
                ValueOf value_of, Evicted evicted = nullptr) {
  constexpr std::int64_t kUpdatesPerItem = 16;
  const std::int64_t updates = problem.updates;
  const Slot dropped = problem.slots;
  const Grid grid{problem.batches, ceil_div(updates, kUpdatesPerItem), problem.width};
  queue.for_each(grid.size(), [=](std::int64_t item) {
    const Place at = grid.place(item);
    Slot run = dropped;
    typename R::Acc acc = R::kIdentity;
    const auto end_run = [&]([[maybe_unused]] std::int64_t last) {
      if (run == dropped) return;
      typename R::Acc* const cell = accs.row(at.batch, run) + at.column;
      if constexpr (!std::is_null_pointer_v<Evicted>) {
        EvictionDraws draws(item * kUpdatesPerItem + last % kUpdatesPerItem);
        evicted.template maybe_evict<1>(draws, [=](int /*i*/) { return cell; });
      }
      apply_atomically(typename R::Combine{}, cell, acc);
    };
    const std::int64_t first = at.row * kUpdatesPerItem;
    for (std::int64_t i = first; i < std::min(first + kUpdatesPerItem, updates); ++i) {
      if (const Slot slot = slot_of(i); slot != run) {
        end_run(i - 1);
        run = slot;
        acc = R::kIdentity;
      }
      acc = combine<R>(acc, value_of(at.batch, i, at.column));
    }
    end_run(kUpdatesPerItem - 1);
  });
}

void scatter(Queue& queue, const Problem& problem, Arena& arena);

// For problems whose values are the constant 1.
void count(Queue& queue, const Problem& problem);

void run_elementwise(Queue& queue, const ElementwiseKernel& kernel);

struct IndexSlots {
  CheckedIndex index;

  Slot operator()(std::int64_t position) const {
    return index.slot(index.map.at(position), position);
  }
};

}  // namespace strew::detail::on_sycl
