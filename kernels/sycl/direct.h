// Direct, the one strategy on SYCL: a work-item takes one column of a few consecutive updates, and
// sends one atomic for each run of equal slots.
//
// It needs nothing of the device but atomics. A slot that is hot but not in runs is slow.
#pragma once

#include <algorithm>
#include <cstdint>

#include "strew/atomics/dispatch.h"
#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/elements.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/sycl/queue.h"

namespace strew::detail::on_sycl {

// slot_of(position) places each update, and value_of(batch, position, column) is an R::Acc.
template <class R, class SlotOf, class ValueOf>
void run_direct(Queue& queue, const Problem& problem, Rows<typename R::Acc> accs, SlotOf slot_of,
                ValueOf value_of) {
  constexpr std::int64_t kUpdatesPerItem = 16;
  const std::int64_t updates = problem.updates;
  const Slot dropped = problem.slots;
  const Grid grid{problem.batches, ceil_div(updates, kUpdatesPerItem), problem.width};
  queue.for_each(grid.size(), [=](std::int64_t item) {
    const Place at = grid.place(item);
    Slot run = dropped;
    typename R::Acc acc = R::kIdentity;
    const auto end_run = [&] {
      if (run == dropped) return;
      apply_atomically(typename R::Combine{}, accs.row(at.batch, run) + at.column, acc);
    };
    const std::int64_t first = at.row * kUpdatesPerItem;
    for (std::int64_t i = first; i < std::min(first + kUpdatesPerItem, updates); ++i) {
      if (const Slot slot = slot_of(i); slot != run) {
        end_run();
        run = slot;
        acc = R::kIdentity;
      }
      acc = combine<R>(acc, value_of(at.batch, i, at.column));
    }
    end_run();
  });
}

void scatter(Queue& queue, const Problem& problem, Arena& arena);

// For problems whose values are the constant 1.
void count(Queue& queue, const Problem& problem);

void run_job(Queue& queue, const Job& job);

struct IndexSlots {
  CheckedIndex index;

  Slot operator()(std::int64_t position) const {
    return index.slot(index.map.at(position), position);
  }
};

}  // namespace strew::detail::on_sycl
