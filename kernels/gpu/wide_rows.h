// A copy of the output in scratch memory, for types that are not their own accumulator.
#pragma once

#include <cstdint>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/gpu/fill.h"
#include "strew/kernels/gpu/queue.h"
#include "strew/kernels/gpu/thread_layout.h"

namespace strew::detail::gpu {

template <class R>
__global__ void __launch_bounds__(kBlockThreads)
    finish_rows(Turn turn, Rows<typename R::Value> out, Rows<typename R::Acc> accs,
                std::int64_t rows, ThreadLayout layout) {
  const ThreadLayout::Place place = layout.place();
  if (!turn.take() || !place.active) return;
  for (std::int64_t row = place.row; row < rows; row += layout.rows) {
    const typename R::Acc acc = accs.row(place.batch, row)[place.lane];
    if (is_identity<R>(acc)) continue;
    typename R::Value& element = out.row(place.batch, row)[place.lane];
    element = finish<R>(element, acc);
  }
}

template <class R>
class WideRows {
  using Acc = typename R::Acc;

 public:
  WideRows(const Problem& problem, Arena& arena)
      : problem_(problem),
        rows_(problem.slots),
        accs_{arena.take<Acc>(elements()), rows_ * problem.width, problem.width} {}

  [[nodiscard]] const Rows<Acc>& accs() const { return accs_; }

  void clear(Queue& queue) const { fill(queue, accs_.data, elements(), R::kIdentity); }

  void finish(Queue& queue) const {
    // Each thread waits on two or three loads in turn, so short lives keep more in flight.
    constexpr std::int64_t kRowsPerThread = 4;
    const ThreadLayout layout{problem_.width, ceil_div(rows_, kRowsPerThread), problem_.batches};
    queue.launch(finish_rows<R>, layout.threads(), {}, problem_.out.as<typename R::Value>(), accs_,
                 rows_, layout);
  }

 private:
  [[nodiscard]] std::int64_t elements() const { return problem_.batches * rows_ * problem_.width; }

  const Problem& problem_;
  std::int64_t rows_;
  Rows<Acc> accs_;
};

}  // namespace strew::detail::gpu
