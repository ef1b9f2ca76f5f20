#include "strew/kernels/cpu/long_runs.h"

#include <algorithm>
#include <utility>

#include "strew/kernels/cpu/fused_runs.h"
#include "strew/kernels/cpu/machine.h"

namespace strew::detail::cpu {
namespace {

// Leaves the first run of some of the job's updates in `head`.
void reduce_part(const RunLoops& loops, const RunsJob& job, Range part, void* head) {
  const RunsJob some{job.runs, job.updates + part.begin, part.size(), head, job.tail};
  job.runs.problem.is_fused() ? reduce_fused_runs(loops, some) : loops.reduce_runs(some);
}

// The first long run from update `begin` on, or an empty one at the end.
Range find_long_run(const RunsJob& job, std::int64_t begin) {
  const Update* const updates = job.updates;
  for (std::int64_t i = begin; i + LongRuns::kBlockUpdates < job.count;
       i += LongRuns::kBlockUpdates) {
    if (updates[i].slot != updates[i + LongRuns::kBlockUpdates].slot) continue;
    const auto [first, last] = std::equal_range(updates + begin, updates + job.count, updates[i],
                                                [](Update a, Update b) { return a.slot < b.slot; });
    return {first - updates, last - updates};
  }
  return {job.count, job.count};
}

void sum_long_run(const RunLoops& loops, const RunsJob& job, Range run, float* sums,
                  double* totals) {
  const std::int64_t width = job.runs.problem.width;
  std::fill_n(totals, width, -0.0);
  for_each_piece(run, LongRuns::kBlockUpdates, [&](Range block) {
    reduce_part(loops, job, block, sums);
    for (std::int64_t i = 0; i < width; ++i) totals[i] += std::exchange(sums[i], -0.0F);
  });
  std::transform(totals, totals + width, sums, [](double sum) { return static_cast<float>(sum); });
}

}  // namespace

// The rows are padded, so that no two tasks write to one cache line.
LongRuns::LongRuns(const Problem& problem, std::int64_t tasks, Arena& arena)
    : stride_(round_up(problem.width, 2 * kLineBytes / std::int64_t{sizeof(float)})) {
  if (!problem.sums_in_f32() || problem.updates < 2 * kBlockUpdates) return;
  heads_ = arena.take<float>(tasks * stride_);
  totals_ = arena.take<double>(tasks * stride_);
}

void LongRuns::reduce(const RunLoops& loops, const RunsJob& job, std::int64_t task) const {
  if (heads_ == nullptr) return reduce_part(loops, job, {0, job.count}, job.head);
  const std::int64_t width = job.runs.problem.width;

  // Parts begin and end with runs, so all but the job's own first and last run are finished.
  const auto take_part = [&](Range part, bool is_long_run) {
    if (part.size() == 0) return;
    float* const head = part.begin == 0 ? static_cast<float*>(job.head) : heads_ + task * stride_;
    loops.clear(head, width);
    is_long_run ? sum_long_run(loops, job, part, head, totals_ + task * stride_)
                : reduce_part(loops, job, part, head);
    const Slot first = job.updates[part.begin].slot;
    const Slot last = job.updates[part.end - 1].slot;
    const bool ends_job = part.end == job.count;
    if (part.begin != 0) {
      first == last&& ends_job ? loops.merge(job.tail, head, width)
                               : loops.finish(job.runs, first, head);
    }
    if (first != last && !ends_job) loops.finish(job.runs, last, job.tail);
  };
  for (std::int64_t begin = 0; begin < job.count;) {
    const Range run = find_long_run(job, begin);
    take_part({begin, run.begin}, /*is_long_run=*/false);
    take_part(run, /*is_long_run=*/true);
    begin = run.end;
  }
}

}  // namespace strew::detail::cpu
