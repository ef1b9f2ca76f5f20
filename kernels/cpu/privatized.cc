// Privatized: each thread reduces its share of the updates into its own copy of the output, and the
// copies are merged.
//
// Fast when the output is small beside the updates, under any skew. It reads the index once, since
// the output is not touched until every index has been seen. Slow when the copies outweigh the
// work.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <variant>

#include "strew/atomics/atomics.h"
#include "strew/kernels/cpu/index_check.h"
#include "strew/kernels/cpu/row_loops.h"
#include "strew/kernels/cpu/slot_loops.h"
#include "strew/kernels/cpu/strategies.h"
#include "strew/kernels/cpu/table.h"

namespace strew::detail::cpu {
namespace {

// Merging works through the copies this many elements at a time, so the running total stays in L1.
constexpr std::int64_t kMergeElements = 2048;

// Adds how often each pattern occurs among `samples` to `totals`, which other threads share.
void count_patterns(const std::uint8_t* bytes, Range samples, std::int64_t* totals) {
  // A table for each byte of a word, so that equal neighbours do not wait on one counter.
  constexpr std::int64_t kTables = sizeof(std::uint64_t);
  for_each_piece(samples, std::int64_t{1} << 31, [&](Range piece) {
    std::uint32_t counts[kTables][ByteMap::kPatterns] = {};
    std::int64_t i = piece.begin;
    for (; i + kTables <= piece.end; i += kTables) {
      std::uint64_t word = 0;
      std::memcpy(&word, bytes + i, sizeof word);
      for (int table = 0; table < kTables; ++table) ++counts[table][(word >> (8 * table)) & 0xFF];
    }
    for (; i < piece.end; ++i) ++counts[0][bytes[i]];
    for (int pattern = 0; pattern < ByteMap::kPatterns; ++pattern) {
      std::int64_t sum = 0;
      for (const auto& table : counts) sum += table[pattern];
      if (sum != 0) atomic_add(totals + pattern, sum);
    }
  });
}

void count_bytes(const Machine& machine, const Problem& problem, const ByteMap& map) {
  std::array<std::int64_t, ByteMap::kPatterns> totals{};
  const int threads = threads_for(machine.executor, problem.updates * 8);
  run_shares(machine.executor, threads, problem.updates,
             [&](int /*thread*/, Range mine) { count_patterns(map.samples, mine, totals.data()); });
  const auto out = problem.out.as<std::int64_t>();
  for (int pattern = 0; pattern < ByteMap::kPatterns; ++pattern) {
    if (map.slot_of[pattern] == problem.slots) continue;
    std::int64_t& count = *out.row(0, map.slot_of[pattern]);
    count = op::Add{}(count, totals[pattern]);
  }
}

// One for each thread, while the updates outweigh them.
int private_copies(const Machine& machine, const Problem& problem) {
  const int threads = threads_for(machine.executor, input_bytes(problem));
  // Clearing and merging an element streams, and costs a small part of what an update does.
  const std::int64_t affordable = 2 * problem.updates / problem.slots;
  return static_cast<int>(std::clamp<std::int64_t>(affordable, 1, threads));
}

class Copies {
 public:
  Copies(const Machine& machine, const Problem& problem, Arena& arena)
      : problem_(problem), loops_(row_loops(problem)), count_(private_copies(machine, problem)) {
    for (int i = 0; i < count_; ++i) {
      data_[i] = arena.take(elements(), problem.cell_size());
    }
  }

  [[nodiscard]] int count() const { return count_; }

  void fill(int thread, Range updates, bool cached, CheckedSlots& checked) const {
    const Table<void> accs = copy(thread);
    const Table<const void> values = values_of(problem_);
    loops_.clear(accs.rows.data, elements());
    Block slots;
    for_each_piece(updates, kBlock, [&](Range block) {
      checked.resolve(block, slots.data());
      for (std::int64_t batch = 0; batch < problem_.batches; ++batch) {
        loops_.scatter({accs.at(batch, 0), problem_.width, cached, values.at(batch, block.begin),
                        problem_.values.row_stride, problem_.width, slots.data(), nullptr,
                        block.size()});
      }
    });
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
  RowLoops loops_;
  int count_;
  std::array<void*, kMaxThreads> data_;
};

}  // namespace

Fault run_privatized(const Machine& machine, const Problem& problem, Arena& arena) {
  if (const auto* const bytes = std::get_if<ByteMap>(&problem.map)) {
    if (!arena.measuring()) count_bytes(machine, problem, *bytes);
    return {};
  }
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
