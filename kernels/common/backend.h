// What ops/ needs from a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/fault.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/common/selection.h"
#include "strew/kernels/common/strided_copy.h"
#include "strew/kernels/types/allocator.h"
#include "strew/kernels/types/policies.h"

namespace strew::detail {

struct ElementwiseKernel;
struct UniqueProblem;

class Backend {
 public:
  enum class Kind : std::uint8_t { cpu, gpu, sycl };

  virtual ~Backend() = default;

  [[nodiscard]] virtual Kind kind() const = 0;

  // The answer depends only on the device, and on the problem's forms, sizes, strides and
  // alignment. No tensor is read. The problem is not empty.
  [[nodiscard]] virtual Selection select(const Problem& problem, Strategy requested) const = 0;

  // A stand-in that writes nothing, and fails wherever this back end could not launch a step. An op
  // runs on it first, so as not to fail half written. It is null if steps of this size always
  // launch.
  [[nodiscard]] virtual std::unique_ptr<const Backend> rehearsal(std::int64_t /*elements*/) const {
    return nullptr;
  }

  // Among the runtime's devices, where it numbers them.
  [[nodiscard]] virtual int device_number() const { return 0; }

  // Whether the device can use this address.
  [[nodiscard]] virtual bool reaches(const void* /*address*/) const { return true; }

  // Solves a problem with a strategy that select() has not refused. It is called twice: see Arena.
  virtual Fault run(const Problem& problem, Strategy strategy, Arena& arena) const = 0;

  // Lists the updates of an IndexMap by slot, in group_bytes() of memory, in a layout that only
  // this kind of back end knows. The sort must be stable only for InOrder. It is called twice too.
  virtual Fault group(const Problem& problem, void* groups, Arena& arena) const = 0;

  // Finds the distinct keys and ranks every key. It is called twice too.
  virtual Fault unique(const UniqueProblem& problem, Arena& arena) const = 0;

  // Needs a grid that is not empty.
  [[nodiscard]] virtual Fault run(const ElementwiseKernel& kernel) const = 0;

  // Memory that any stream may use, and whose release waits for them all. Null on failure.
  [[nodiscard]] virtual std::shared_ptr<void> allocate_shared(std::size_t bytes) const = 0;

  // Looks for a bad index and writes nothing.
  [[nodiscard]] virtual Fault validate(const Problem& problem) const = 0;

  [[nodiscard]] virtual Fault copy(const StridedCopy& copy) const = 0;

  // These surround an op, and name it to a profiler if one is attached.
  virtual void begin_range(const char* /*op*/) const {}
  virtual void end_range() const {}

  // Follows an op's last step.
  [[nodiscard]] virtual Fault finish() const { return {}; }

  // Returns and clears any fault that has been met so far, without a wait.
  [[nodiscard]] virtual Fault poll() const { return {}; }

  // The same, after waiting for queued work.
  [[nodiscard]] virtual Fault drain() const { return {}; }
};

// A back end on one stream or queue of a device.
struct Connection {
  std::shared_ptr<const Backend> backend;
  std::shared_ptr<Allocator> allocator;  // Ordered by the stream.
  Fault fault;                           // If set, there is neither.
};

}  // namespace strew::detail
