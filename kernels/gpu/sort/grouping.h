// Puts a problem's updates in slot order, and with them the row numbers and weights of a Gathering.
#pragma once

#include <cstdint>
#include <optional>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/gpu/sort/groups.h"
#include "strew/kernels/gpu/sort/ordering.h"

namespace strew::detail::gpu {

class Grouping {
 public:
  // A problem that is already grouped needs no ordering.
  Grouping(Queue& queue, const Problem& problem, Ordering::Options options, Arena& arena);

  [[nodiscard]] bool repeats_slots() const { return ordering_ && ordering_->repeats_slots(); }

  Groups run();

 private:
  [[nodiscard]] Groups given_groups() const;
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
