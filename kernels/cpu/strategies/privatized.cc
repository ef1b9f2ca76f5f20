// Privatized: each thread reduces its share of the updates into its own copy of the output, and the
// copies are merged.
//
// Fast when the output is small beside the updates, under any skew. It reads the index once, since
// the output is not touched until every index has been seen. Slow when the copies outweigh the
// work.
#include <algorithm>
#include <array>
#include <cstdint>

#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/simd/row_loops.h"
#include "strew/kernels/cpu/simd/slot_loops.h"
#include "strew/kernels/cpu/strategies/eviction_log.h"
#include "strew/kernels/cpu/strategies/fused_terms.h"
#include "strew/kernels/cpu/strategies/index_check.h"
#include "strew/kernels/cpu/strategies/strategies.h"

namespace strew::detail::cpu {
namespace {

// Merging works through the copies this many elements at a time, so the running total stays in L1.
constexpr std::int64_t kMergeElements = 2048;

// The problem as the loops that scatter see it. Fused terms are packed accumulators.
Problem as_plain_terms(Problem problem) {
  if (!problem.is_fused()) return problem;
  problem.dtype = accumulator_dtype(problem.dtype);
  problem.values.row_stride = problem.width;
  return problem;
}

class Copies {
 public:
  Copies(const Machine& machine, const Problem& problem, Arena& arena)
      : problem_(problem),
        of_terms_(as_plain_terms(problem)),
        loops_(row_loops(problem)),
        count_(private_copies(machine, problem)),
        entries_each_(LogEntries::count_for(problem.batches *
                                            ceil_div<std::int64_t>(problem.updates, count_))),
        entries_(problem, problem.width, count_ * entries_each_, arena) {
    for (int i = 0; i < count_; ++i) {
      data_[i] = arena.take(elements(), problem.cell_size());
    }
  }

  [[nodiscard]] int count() const { return count_; }

  void fill(int thread, Range updates, bool cached, CheckedSlots& checked) const {
    const Table<void> accs = copy(thread);
    loops_.clear(accs.rows.data, elements());
    EvictionLog log(of_terms_, row_loops(of_terms_), entries_, thread * entries_each_);
    Block slots;
    // rows_of(batch, block) gives the block's terms.
    const auto add = [&](std::int64_t most, auto rows_of) {
      for_each_piece(updates, most, [&](Range block) {
        checked.resolve(block, slots.data());
        for (std::int64_t batch = 0; batch < problem_.batches; ++batch) {
          log.scatter({accs.at(batch, 0), problem_.width, cached, rows_of(batch, block),
                       of_terms_.values.row_stride, problem_.width, slots.data(), nullptr,
                       block.size(), entries_after(problem_, block)});
        }
      });
    };
    if (problem_.is_fused()) {
      FusedTerms terms(problem_);
      add(terms.most_rows(),
          [&](std::int64_t batch, Range block) { return terms.of(batch, block, slots.data()); });
    } else {
      add(kBlock, [values = values_of(problem_)](std::int64_t batch, Range block) {
        return values.at(batch, block.begin);
      });
    }
    log.give_back();
  }

  void merge(Range slots) const {
    const Table<void> total = copy(0);
    for (std::int64_t batch = 0; batch < problem_.batches; ++batch) {
      for_each_piece(slots, ceil_div(kMergeElements, problem_.width), [&](Range rows) {
        for (int other = 1; other < count_; ++other) {
          loops_.merge(total.at(batch, rows.begin), copy(other).at(batch, rows.begin),
                       rows.size() * problem_.width);
        }
        finish_slots(problem_, loops_, total, batch, rows);
      });
    }
  }

 private:
  // Dropped updates land in a spare row, which saves a branch on each.
  [[nodiscard]] std::int64_t rows() const { return std::int64_t{problem_.slots} + 1; }
  [[nodiscard]] std::int64_t elements() const { return problem_.batches * rows() * problem_.width; }
  [[nodiscard]] Table<void> copy(int i) const { return accumulators(problem_, data_[i], rows()); }

  const Problem& problem_;
  Problem of_terms_;
  RowLoops loops_;
  int count_;
  std::int64_t entries_each_;
  LogEntries entries_;
  std::array<void*, kMaxThreads> data_;
};

}  // namespace

bool can_fuse_in_tables(const Problem& problem) {
  const bool can_stage = problem.is<Centring>() ? problem.values.row_stride == problem.width
                                                : can_gather_directly(problem);
  return can_stage && problem.is<PlainFold>() &&
         problem.accumulator_row_bytes() <= FusedTerms::kBytes;
}

int private_copies(const Machine& machine, const Problem& problem) {
  const int threads = threads_for(machine.executor, input_bytes(problem));
  // Clearing and merging an element streams, and costs a small part of what an update does.
  const std::int64_t affordable = 2 * problem.updates / problem.slots;
  return static_cast<int>(std::clamp<std::int64_t>(affordable, 1, threads));
}

Fault run_privatized(const Machine& machine, const Problem& problem, Arena& arena) {
  if (problem.is<Ones>()) return run_counting(machine, problem, arena);
  const Copies copies(machine, problem, arena);
  if (arena.measuring()) return {};

  CheckedSlots checked(problem);
  const bool cached = problem.accumulator_bytes() <= machine.cache_bytes;
  run_shares(machine.executor, copies.count(), problem.updates,
             [&](int thread, Range mine) { copies.fill(thread, mine, cached, checked); });
  if (const Fault fault = checked.fault()) return fault;

  const int threads = threads_for(machine.executor, copies.count() * problem.accumulator_bytes());
  run_shares(machine.executor, threads, problem.slots,
             [&](int /*thread*/, Range mine) { copies.merge(mine); });
  return {};
}

}  // namespace strew::detail::cpu
