// Finding the first bad index, before anything is written.
#pragma once

#include <cstdint>

#include "strew/kernels/common/fault.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/cpu/primitives/machine.h"
#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/tasks.h"

namespace strew::detail::cpu {

// Resolves slots for any number of threads, and remembers the lowest bad position that they meet.
class CheckedSlots {
 public:
  explicit CheckedSlots(const Problem& problem)
      : problem_(problem), first_bad_(problem.entries()) {}

  void resolve(Range block, Slot* slots, std::int64_t ahead = kStreamAhead);

  // Call once the threads are done.
  [[nodiscard]] Fault fault() const;

 private:
  const Problem& problem_;
  std::int64_t first_bad_;
};

// Checks the index in a separate pass, for a strategy that writes to the output as it goes.
Fault validate_index(const Machine& machine, const Problem& problem);

}  // namespace strew::detail::cpu
