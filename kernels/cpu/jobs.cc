#include "strew/kernels/cpu/jobs.h"

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <variant>

#include "strew/kernels/common/jobs.h"
#include "strew/kernels/cpu/tasks.h"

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

}  // namespace

Fault run_job(const Machine& machine, const Job& job) {
  if (job.only_if.is_dismissed()) return {};
  // A place takes about as long as streaming this many bytes does.
  constexpr std::int64_t kPlaceBytes = 32;
  const int threads = threads_for(machine.executor, job.grid.size() * kPlaceBytes);
  std::mutex mutex;
  int first_thread = threads;
  Fault first;
  run_shares(machine.executor, threads, job.grid.size(), [&](int thread, Range mine) {
    unsigned claimed = 0;
    FaultRecord::Mailbox mailbox{};
    std::visit([&](const auto& body) { visit_places(body, job.grid, mine, {&claimed, &mailbox}); },
               job.body);
    if (claimed == 0) return;
    const std::scoped_lock lock(mutex);
    if (thread < first_thread) first = mailbox.fault;
    first_thread = std::min(first_thread, thread);
  });
  return first;
}

}  // namespace strew::detail::cpu
