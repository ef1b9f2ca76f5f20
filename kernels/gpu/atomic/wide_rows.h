// The f32 accumulators of a narrow float, in scratch memory. There is a row for each slot, or where
// few slots are touched, a row for each entry of a hash table of those.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/atomic/plans/touched_slots.h"
#include "strew/kernels/gpu/atomic/touched_slots.h"
#include "strew/kernels/gpu/primitives/fill.h"
#include "strew/kernels/gpu/primitives/thread_layout.h"
#include "strew/kernels/gpu/runtime/queue.h"

namespace strew::detail::gpu {

// Rounds the accumulators into the output. A thread owns one column of a few rows.
template <class R>
__global__ void __launch_bounds__(kBlockThreads)
    finish_rows(LaunchPredicate predicate, Rows<typename R::Value> out, Rows<typename R::Acc> accs,
                std::int64_t rows, TouchedSlots touched, ThreadLayout layout) {
  const ThreadLayout::Place place = layout.place();
  // A small output is fetched while the kernel before this one still runs.
  if (place.active && layout.rows == rows && touched.entries == nullptr)
    vendor::prefetch(out.row(place.batch, place.row) + place.lane);
  if (!predicate.wait_and_test() || !place.active) return;
  for (std::int64_t row = place.row; row < rows; row += layout.rows) {
    const typename R::Acc acc = accs.row(place.batch, row)[place.lane];
    const std::int64_t slot = touched.entries != nullptr ? touched.slot_at(row) : row;
    if (is_identity<R>(acc)) continue;
    typename R::Value& element = out.row(place.batch, slot)[place.lane];
    element = finish<R>(element, acc);
  }
}

template <class R>
class WideRows {
  using Acc = typename R::Acc;

 public:
  WideRows(const Properties& device, const Problem& problem, Arena& arena)
      : given_(problem), problem_(problem) {
    if (suits_touched_table(device, problem)) {
      table_size_ = touched_table_size(problem);
      numbers_ = arena.take<std::int32_t>(problem.updates);
      problem_.slots = static_cast<Slot>(table_size_);
      problem_.map = SlotMap{IndexMap{numbers_, /*is_64_bit=*/false, Bounds::drop}};
    }
    accs_ = {arena.take<Acc>(words()), problem_.slots * problem.width, problem.width};
  }

  // What to reduce into the accumulators.
  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Rows<Acc>& accs() const { return accs_; }

  void prepare(Queue& queue) const {
    fill(queue, accs_.data, words(), R::kIdentity);
    if (table_size_ != 0) touched().number(queue, given_, numbers_);
  }

  void finish(Queue& queue) const {
    // Each thread waits on two or three loads in turn, so many short threads keep more in flight.
    const std::int64_t rows_per_thread =
        problem_.out_elements() > 4 * queue.properties().resident_threads() ? 4 : 1;
    const ThreadLayout layout{
        problem_.width, ceil_div<std::int64_t>(problem_.slots, rows_per_thread), problem_.batches};
    queue.launch(finish_rows<R>, layout.threads(), {}, problem_.out.as<typename R::Value>(), accs_,
                 problem_.slots, touched(), layout);
  }

 private:
  // The table follows the accumulators.
  [[nodiscard]] std::int64_t words() const { return problem_.out_elements() + table_size_; }
  [[nodiscard]] TouchedSlots touched() const {
    if (table_size_ == 0) return {};
    return {reinterpret_cast<Bits<Acc>*>(accs_.data + problem_.out_elements()),
            to_bits(Acc{R::kIdentity})};
  }

  const Problem& given_;
  Problem problem_;
  std::int64_t table_size_ = 0;
  std::int32_t* numbers_ = nullptr;
  Rows<Acc> accs_{};
};

}  // namespace strew::detail::gpu
