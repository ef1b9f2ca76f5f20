#include "strew/kernels/cpu/elementwise/elementwise.h"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <type_traits>
#include <variant>

#include "strew/kernels/common/elementwise/kernel.h"
#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/cpu/simd/row_loops.h"
#include "strew/kernels/cpu/simd/slot_loops.h"

namespace strew::detail::cpu {
namespace {

// The body is a copy, so that the compiler knows that no store changes it.
template <class Body>
__attribute__((flatten)) void visit_places(const Body body, const Grid grid, Range numbers,
                                           const FaultRecord faults) {
  Place at = grid.place(numbers.begin);
  for (std::int64_t left = numbers.size(); left > 0; at.column = 0) {
    const std::int64_t end = std::min(grid.width, at.column + left);
    left -= end - at.column;
    for (; at.column < end; ++at.column) body(at, faults);
    if (++at.row == grid.rows) at = {at.batch + 1, 0, 0};
  }
}

template <class Body>
void visit_share(const Body& body, Grid grid, Range numbers, FaultRecord faults) {
  visit_places(body, grid, numbers, faults);
}

// A block that has an entry to adjust, drop or report falls back to the kernel's scalar body.
void visit_share(const ResolveIndex& body, Grid grid, Range numbers, FaultRecord faults) {
  const Elements& entries = body.index.entries;
  const bool is_packed_line = grid.rows == grid.size() && entries.row_stride == 1;
  if (!is_packed_line || body.size == 0 || body.resolved.is_64_bit())
    return visit_places(body, grid, numbers, faults);
  const IndexMap map{entries.data, entries.dtype == DType::i64, body.index.bounds};
  for_each_piece(numbers, kBlock, [&](Range block) {
    Slot* const slots = static_cast<Slot*>(body.resolved.data) + block.begin;
    if (!narrow_to_slots(map, body.size, block, slots)) visit_places(body, grid, block, faults);
  });
}

// Some kernels have a vectorised loop for their usual arguments. These return whether it ran.
template <class Body>
bool run_on_vectors(const Machine& /*machine*/, int /*threads*/, const Body& /*body*/,
                    Grid /*grid*/) {
  return false;
}

template <class Acc, int N>
bool run_on_vectors(const Machine& machine, int threads, const Normalize<Acc, N>& body, Grid grid) {
  void (*write)(const SoftmaxArgs&) = nullptr;
  visit_dtype(body.out.dtype, [&](auto entry) {
    using T = TypeOf<decltype(entry)>;
    if constexpr (is_value_type<T> && std::is_same_v<Wide<T>, Acc>) write = write_softmax<T>;
  });
  if (write == nullptr || body.logarithm || body.values.dtype != body.out.dtype ||
      body.values.column_stride != 1 || body.out.column_stride != 1) {
    return false;
  }
  run_shares(machine.executor, threads, grid.batches * grid.rows, [&](int /*thread*/, Range mine) {
    for (std::int64_t batch = mine.begin / grid.rows; batch * grid.rows < mine.end; ++batch) {
      const auto start = [&](const Elements& rows) {
        return rows.address({batch, 0, 0}, size_of(rows.dtype));
      };
      const std::int64_t first = batch * grid.rows;
      write(
          {start(body.out),
           body.out.row_stride,
           start(body.values),
           body.values.row_stride,
           start(body.maxima),
           start(body.sums),
           grid.width * N,
           body.map,
           body.slots,
           {std::max<std::int64_t>(mine.begin - first, 0), std::min(mine.end - first, grid.rows)}});
    }
  });
  return true;
}

}  // namespace

Fault run_elementwise(const Machine& machine, const ElementwiseKernel& kernel) {
  if (kernel.only_if.is_clear()) return {};
  // A place takes about as long as streaming this many bytes does.
  constexpr std::int64_t kPlaceBytes = 32;
  const int threads = threads_for(machine.executor, kernel.grid.size() * kPlaceBytes);
  const auto try_vectors = [&](const auto& body) {
    return run_on_vectors(machine, threads, body, kernel.grid);
  };
  if (std::visit(try_vectors, kernel.body)) return {};

  std::mutex mutex;
  int first_thread = threads;
  Fault first;
  run_shares(machine.executor, threads, kernel.grid.size(), [&](int thread, Range mine) {
    unsigned claimed = 0;
    FaultRecord::Mailbox mailbox{};
    std::visit(
        [&](const auto& body) { visit_share(body, kernel.grid, mine, {&claimed, &mailbox}); },
        kernel.body);
    if (claimed == 0) return;
    const std::scoped_lock lock(mutex);
    if (thread < first_thread) first = mailbox.fault;
    first_thread = std::min(first_thread, thread);
  });
  return first;
}

}  // namespace strew::detail::cpu
