#include "strew/kernels/cpu/elementwise/elementwise.h"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <type_traits>
#include <variant>

#include "strew/kernels/common/elementwise/kernel.h"
#include "strew/kernels/cpu/elementwise/shares.h"
#include "strew/kernels/cpu/primitives/tasks.h"
#include "strew/kernels/cpu/simd/row_loops.h"
#include "strew/kernels/cpu/simd/slot_loops.h"

namespace strew::detail::cpu {
namespace {

// A place takes about as long as streaming this many bytes does.
template <class Body>
std::int64_t place_bytes(const Body& /*body*/) {
  return 32;
}

std::int64_t place_bytes(const FindRange& body) {
  constexpr std::int64_t kElements = ColumnTiles::kTile / ColumnTiles::kLanes;
  return kElements * static_cast<std::int64_t>(size_of(body.tiles.column.dtype));
}

template <class Acc, int N>
std::int64_t place_bytes(const SumProducts<Acc, N>& body) {
  return 32 + 2 * body.batches * body.products.head_width * std::int64_t{sizeof(Acc)};
}

template <class Acc, int N>
std::int64_t place_bytes(const Evaluate<Acc, N>& /*body*/) {
  return 4 * N * std::int64_t{sizeof(Acc)};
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

bool run_on_vectors(const Machine& machine, int threads, const BinSamples& body, Grid grid) {
  if (body.resolved.is_64_bit()) return false;
  const GuidedGrid guided(body.bins);
  run_shares(machine.executor, threads, grid.size(), [&](int /*thread*/, Range mine) {
    locate_samples(guided.bins(), mine, static_cast<Slot*>(body.resolved.data) + mine.begin);
  });
  return true;
}

}  // namespace

Fault run_elementwise(const Machine& machine, const ElementwiseKernel& kernel) {
  if (kernel.only_if.is_clear()) return {};
  const std::int64_t bytes_each =
      std::visit([](const auto& body) { return place_bytes(body); }, kernel.body);
  const int threads = threads_for(machine.executor, kernel.grid.size() * bytes_each);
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
    const Share share{kernel.grid, mine, {&claimed, &mailbox}};
    std::visit([&](const auto& body) { visit_share(body, share); }, kernel.body);
    if (claimed == 0) return;
    const std::scoped_lock lock(mutex);
    if (thread < first_thread) first = mailbox.fault;
    first_thread = std::min(first_thread, thread);
  });
  return first;
}

}  // namespace strew::detail::cpu
