// The groups of a problem, with what a gathering needs in the same order.
#pragma once

#include <cstdint>
#include <optional>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/gpu/groups.h"
#include "strew/kernels/gpu/ordering.h"

namespace strew::detail::gpu {

class Grouping {
 public:
  // A problem that is already grouped needs no ordering.
  Grouping(Queue& queue, const Problem& problem, Ordering::Leave leave, Arena& arena);

  [[nodiscard]] bool repeats_slots() const { return ordering_ && ordering_->repeats_slots(); }

  Groups run();

 private:
  [[nodiscard]] bool are_words(const Gathering& gathering) const;
  void line_up(const Gathering& gathering, Groups& groups);

  Queue& queue_;
  const Problem& problem_;
  std::int64_t count_;
  std::optional<Ordering> ordering_;
  std::uint32_t* rows_ = nullptr;
  void* weights_ = nullptr;
  Pack<std::uint32_t, 2>* pairs_ = nullptr;
};

}  // namespace strew::detail::gpu
