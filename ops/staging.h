// Stand-ins, in scratch memory, for views whose layout the kernels do not take.
#pragma once

#include <optional>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/slot_maps.h"
#include "strew/ops/view.h"

namespace strew::detail {

// It copies nothing while its arena is measuring.
class Staging {
 public:
  Staging(const Backend& backend, Arena& arena) : backend_(backend), arena_(arena) {}

  // These return a view with `dim` outermost and no gaps: the one given, if it is so already.
  ConstView packed_input(const ConstView& view, int dim = 0);
  View packed_output(const View& view, int dim = 0);

  IndexMap index_map(const ConstView& index, Bounds bounds);

  [[nodiscard]] Fault fault() const { return fault_; }

  // Copies a stand-in for the output to the real one.
  [[nodiscard]] Fault write_back() const;

 private:
  const Backend& backend_;
  Arena& arena_;
  Fault fault_;
  std::optional<StridedCopy> write_back_;
};

}  // namespace strew::detail
