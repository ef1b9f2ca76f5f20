// What ops/ needs from a device.
#pragma once

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/fault.h"
#include "strew/kernels/common/policies.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/common/resources.h"
#include "strew/kernels/common/strided_copy.h"

namespace strew::detail {

class Backend {
 public:
  virtual ~Backend() = default;

  // A pure function of the problem's shapes and types and of the device.
  [[nodiscard]] virtual Strategy choose(const Problem& problem) const = 0;

  // Whether a strategy can solve the problem, beyond what Problem::can_group() says.
  [[nodiscard]] virtual bool supports(const Problem& /*problem*/, Strategy /*strategy*/) const {
    return true;
  }

  // Whether the device can use this address.
  [[nodiscard]] virtual bool reaches(const void* /*address*/) const { return true; }

  // Needs a problem with updates and output elements. See Arena for how it is sized.
  virtual Fault run(const Problem& problem, Strategy strategy, Arena& arena) const = 0;

  // Looks for a bad index and writes nothing.
  [[nodiscard]] virtual Fault validate(const Problem& problem) const = 0;

  [[nodiscard]] virtual Fault copy(const StridedCopy& copy) const = 0;

  // Waits for queued work, then returns and clears any fault that it met.
  [[nodiscard]] virtual Fault drain() const { return {}; }
};

}  // namespace strew::detail
