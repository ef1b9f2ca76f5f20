// What ops/ needs from a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/fault.h"
#include "strew/kernels/common/policies.h"
#include "strew/kernels/common/problem.h"
#include "strew/kernels/common/resources.h"
#include "strew/kernels/common/strided_copy.h"

namespace strew::detail {

struct Job;

class Backend {
 public:
  enum class Kind : std::uint8_t { cpu, gpu, sycl };

  virtual ~Backend() = default;

  [[nodiscard]] virtual Kind kind() const = 0;

  // A pure function of the problem's shapes and types and of the device.
  [[nodiscard]] virtual Strategy choose(const Problem& problem) const = 0;

  // Why a strategy cannot solve the problem, beyond what Problem::can_group() says. Null if it can.
  [[nodiscard]] virtual const char* refusal(const Problem& /*problem*/,
                                            Strategy /*strategy*/) const {
    return nullptr;
  }

  // How the table of IntoEstimates is laid out, or `none` if IntoDigits is the better start.
  enum class Estimates : std::uint8_t { none, packed, in_planes };
  [[nodiscard]] virtual Estimates estimates_for(const Problem& /*problem*/) const {
    return Estimates::none;
  }

  // A problem may have a special form: a summary, an index by element, or a stride between the
  // columns of its values. This says whether to keep that, under the strategy that was asked for.
  // If not, ops/ takes more steps and does without. No pointer is read.
  [[nodiscard]] virtual bool prefers(const Problem& /*special*/, Strategy /*requested*/) const {
    return false;
  }

  // A stand-in that writes nothing, but fails where this could not launch a step. Null if it can
  // launch every step that has at most this many elements.
  [[nodiscard]] virtual std::unique_ptr<const Backend> rehearsal(std::int64_t /*elements*/) const {
    return nullptr;
  }

  // Among the runtime's devices, where it numbers them.
  [[nodiscard]] virtual int device_number() const { return 0; }

  // Whether the device can use this address.
  [[nodiscard]] virtual bool reaches(const void* /*address*/) const { return true; }

  // Needs a problem with updates and output elements. See Arena for how it is sized.
  virtual Fault run(const Problem& problem, Strategy strategy, Arena& arena) const = 0;

  // Orders the updates of an IndexMap by slot, into group_bytes() of memory, in a layout that only
  // this kind of back end knows. Only for InOrder must a slot's updates keep their order. It is
  // sized as `run` is.
  virtual Fault group(const Problem& problem, void* groups, Arena& arena) const = 0;

  // Needs a grid that is not empty.
  [[nodiscard]] virtual Fault run(const Job& job) const = 0;

  // Memory that any stream may use, and whose release waits for them all. Null on failure.
  [[nodiscard]] virtual std::shared_ptr<void> allocate_lasting(std::size_t bytes) const = 0;

  // Looks for a bad index and writes nothing.
  [[nodiscard]] virtual Fault validate(const Problem& problem) const = 0;

  [[nodiscard]] virtual Fault copy(const StridedCopy& copy) const = 0;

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
