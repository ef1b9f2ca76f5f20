// What ops/ needs from a device.
#pragma once

#include <memory>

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

  // Why a strategy cannot solve the problem, beyond what Problem::can_group() says. Null if it can.
  [[nodiscard]] virtual const char* refusal(const Problem& /*problem*/,
                                            Strategy /*strategy*/) const {
    return nullptr;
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

// A back end on one stream or queue of a device.
struct Connection {
  std::shared_ptr<const Backend> backend;
  std::shared_ptr<Allocator> allocator;  // Ordered by the stream.
  Fault fault;                           // If set, there is neither.
};

}  // namespace strew::detail
