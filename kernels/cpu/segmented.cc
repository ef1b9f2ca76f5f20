// Segmented: with the updates in slot order, each run of equal slots is reduced in L1 and reaches
// the output once. Tasks take equal numbers of updates, so a hot slot is shared like any other.
//
// Fast for rows of a cache line or more. Narrower ones waste most of each line that they gather.
#include <algorithm>
#include <cstdint>

#include "strew/kernels/cpu/fused_runs.h"
#include "strew/kernels/cpu/grouping.h"
#include "strew/kernels/cpu/row_loops.h"
#include "strew/kernels/cpu/strategies.h"
#include "strew/kernels/cpu/table.h"

namespace strew::detail::cpu {
namespace {

// Short runs cost more than long ones, so threads take several tasks each to even out.
constexpr int kTasksPerThread = 8;

// The first and last run of each task, as rows of accumulators.
class Carries {
 public:
  Carries(const Problem& problem, int tasks, Arena& arena) {
    // Padded, so that no two tasks write to one cache line.
    const auto stride = round_up<std::int64_t>(problem.width, 32);
    const std::size_t size = accumulator_size(problem.dtype);
    table_ = {{arena.take(2 * stride * tasks * problem.batches, size), 2 * stride * tasks, stride},
              size};
  }

  [[nodiscard]] void* head(std::int64_t batch, std::int64_t task) const {
    return table_.at(batch, 2 * task);
  }
  [[nodiscard]] void* tail(std::int64_t batch, std::int64_t task) const {
    return table_.at(batch, 2 * task + 1);
  }

 private:
  Table<void> table_{};
};

// Joins the pieces of each run that tasks share, so that it too is rounded once.
void finish_carries(const Problem& problem, const RowLoops& loops, const Grouping& grouping,
                    const Carries& carries, int tasks, std::int64_t batch) {
  const Table<void> out = out_of(problem);
  Slot slot = grouping.updates()[0].slot;
  void* total = carries.head(batch, 0);
  const auto take = [&](Slot piece_slot, void* piece) {
    if (piece_slot != slot) {
      loops.finish(out.at(batch, slot), total, problem.width);
      slot = piece_slot;
      total = piece;
    } else if (piece != total) {
      loops.merge(total, piece, problem.width);
    }
  };
  for (int task = 0; task < tasks; ++task) {
    const Range mine = share(grouping.count(), tasks, task);
    take(grouping.updates()[mine.begin].slot, carries.head(batch, task));
    take(grouping.updates()[mine.end - 1].slot, carries.tail(batch, task));
  }
  loops.finish(out.at(batch, slot), total, problem.width);
}

}  // namespace

Fault run_segmented(const Machine& machine, const Problem& problem, bool may_sort, Arena& arena) {
  const int threads = threads_for(machine.executor, input_bytes(problem));
  const std::int64_t wanted = threads == 1 ? 1 : threads * kTasksPerThread;
  Grouping grouping(machine, problem, may_sort, arena);
  const Carries carries(problem, static_cast<int>(std::min(wanted, problem.updates)), arena);
  if (arena.measuring()) return {};
  if (const Fault fault = grouping.run()) return fault;
  if (grouping.count() == 0) return {};

  const auto tasks = static_cast<int>(std::min(wanted, grouping.count()));
  const RowLoops loops = row_loops(problem);
  run_tasks(machine.executor, tasks, [&](int task) {
    const Range mine = share(grouping.count(), tasks, task);
    for (std::int64_t batch = 0; batch < problem.batches; ++batch) {
      loops.clear(carries.head(batch, task), problem.width);
      loops.clear(carries.tail(batch, task), problem.width);
      const RunsJob job{out_of(problem).at(batch, 0),    problem.wide_out,
                        problem.out.row_stride,          values_of(problem).at(batch, 0),
                        problem.values.row_stride,       problem.width,
                        grouping.updates() + mine.begin, mine.size(),
                        carries.head(batch, task),       carries.tail(batch, task)};
      problem.is_fused() ? reduce_fused_runs(problem, loops, batch, job) : loops.reduce_runs(job);
    }
  });
  for (std::int64_t batch = 0; batch < problem.batches; ++batch) {
    finish_carries(problem, loops, grouping, carries, tasks, batch);
  }
  return {};
}

}  // namespace strew::detail::cpu
