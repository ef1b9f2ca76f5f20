// Runs the steps of one op on a back end, once its arguments are checked.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>

#include "strew/kernels/common/arena.h"
#include "strew/kernels/common/backend.h"
#include "strew/kernels/common/elementwise/kernel.h"
#include "strew/kernels/common/problem.h"
#include "strew/ops/context.h"
#include "strew/ops/internal/context_access.h"
#include "strew/ops/internal/layout.h"
#include "strew/ops/internal/placement.h"
#include "strew/ops/status.h"
#include "strew/ops/view.h"

namespace strew::detail {

// A strategy to force, and where to report the one that runs.
struct Choice {
  Strategy requested = Strategy::automatic;
  Strategy* chosen = nullptr;
};

// A double or an int64_t as an element of that dtype.
template <class Number>
std::uint64_t bits_of(DType dtype, Number value, bool saturate = false) {
  std::uint64_t bits = 0;
  alignas(8) std::byte element[8] = {};
  Elements{element, dtype}.store({}, value, saturate);
  __builtin_memcpy(&bits, element, sizeof bits);
  return bits;
}

// An op's steps are taken twice: once to measure their scratch memory, when nothing runs and
// scratch pointers are null, and once for real. Steps that a device may be unable to launch are
// rehearsed in between. After an error, steps do nothing.
class OpExecutor {
 public:
  OpExecutor(const char* op, const Backend& backend, Arena& arena)
      : op_(op), backend_(backend), arena_(arena) {}

  [[nodiscard]] const char* op() const { return op_; }

  // Packed scratch memory. filled() sets it to a value, which is a double or an int64_t.
  Elements scratch(DType dtype, Grid grid);
  template <class Number>
  Elements filled(DType dtype, Grid grid, Number value) {
    const Elements elements = scratch(dtype, grid);
    fill(elements, grid, value);
    return elements;
  }

  template <class Number>
  void fill(const Elements& to, Grid grid, Number value, bool saturate = false) {
    fill_bits(to, grid, bits_of(to.dtype, value, saturate));
  }

  // Copies floats or integers to floats, or integers to integers.
  void convert(const Elements& to, const Elements& from, Grid grid);

  // A view as batches of rows. One whose layout does not allow that gets a stand-in in scratch
  // memory, which for an output is copied back at the end.
  Elements input(const ConstView& view, RowAxes axes);
  Elements output(const View& view, RowAxes axes);

  // The same, as a view with `dim` outermost and no gaps.
  ConstView packed_input(const ConstView& view, int dim = 0);
  View packed_output(const View& view, int dim = 0);

  // Runs one of the bodies that ElementwiseKernel lists, at each place of the grid.
  template <class Body>
  void for_each(Grid grid, const Body& body) {
    largest_step_ = std::max(largest_step_, grid.size());
    if (runs() && grid.size() != 0) note(backend_.run(ElementwiseKernel{grid, body, only_if_}));
  }

  // Asks the back end for a strategy, and runs the problem with it.
  void reduce(Problem problem, Choice choice = {});

  // For an op that writes before it reduces: the CPU must have found any bad index by then.
  void check_before_writing(const Problem& problem);

  [[nodiscard]] const Backend& backend() const { return backend_; }

  // The scratch memory that steps() takes is then free for later ones.
  template <class Steps>
  void temporarily(Steps steps) {
    arena_.temporarily([&] { return steps(), 0; });
  }

  // The kernels and reductions of steps() do nothing unless the flag has been raised.
  template <class Steps>
  void only_if(DeviceFlag flag, Steps steps) {
    only_if_ = flag;
    steps();
    only_if_ = {};
  }

  // Orders the updates by slot, in `memory` or else in scratch, for several reductions to share.
  // InOrder ones need it to be `stable`, which costs more.
  Placement group(Placement placement, bool stable, void* memory = nullptr);

  void unique(const UniqueProblem& problem);

  // Fails the op. That happens while it is measured, so it has written nothing.
  void refuse(const char* reason);

  Status finish();

  // The most elements that a kernel, a reduction or a grouping has had.
  [[nodiscard]] std::int64_t largest_step() const { return largest_step_; }

 private:
  [[nodiscard]] bool runs() const { return status_.ok() && !arena_.measuring(); }
  void note(const Fault& fault);
  void fill_bits(Elements to, Grid grid, std::uint64_t bits);

  const char* op_;
  const Backend& backend_;
  Arena& arena_;
  Status status_;
  DeviceFlag only_if_;
  std::int64_t largest_step_ = 0;
  // An op has at most three outputs. A vector could fail to grow once an output was half written.
  std::array<StridedCopy, 3> write_backs_;
  int write_back_count_ = 0;
};

// Measures the steps, makes the one allocation, and runs them.
Status execute_steps(const Context& context, const char* op,
                     const std::function<void(OpExecutor&)>& steps);

template <class Steps>
Status execute(const Context& context, const char* op, const Steps& steps) {
  return execute_steps(context, op, std::cref(steps));
}

}  // namespace strew::detail
