// Privatized, for counts. Each thread owns a share of the updates and its own table of counters.
// They have 32 bits, so that twice as many slots stay in its cache. Where there is room it has
// several tables, so that consecutive updates of one slot do not wait on one counter.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <variant>

#include "strew/atomics/atomics.h"
#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/simd/row_loops.h"
#include "strew/kernels/cpu/simd/slot_loops.h"
#include "strew/kernels/cpu/strategies/index_check.h"
#include "strew/kernels/cpu/strategies/strategies.h"

namespace strew::detail::cpu {
namespace {

constexpr std::int64_t kMostInTable = INT32_MAX;

// Adds how often each pattern occurs among `samples` to `totals`, which other threads share.
void count_patterns(const std::uint8_t* bytes, Range samples, std::int64_t* totals) {
  constexpr std::int64_t kTables = sizeof(std::uint64_t);  // One for each byte of a word.
  for_each_piece(samples, kMostInTable, [&](Range piece) {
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

// The threads' tables. Each has a spare slot, for dropped updates.
class Counters {
 public:
  Counters(const Machine& machine, const Problem& problem, Arena& arena)
      : problem_(problem),
        loops_(row_loops<std::int32_t>(problem)),
        threads_(private_copies(machine, problem)),
        rows_(round_up<std::int64_t>(problem.slots + std::int64_t{1}, kLineBytes) + kStagger),
        is_cached_(rows_ * kCounterBytes <= machine.cache_bytes),
        tables_each_(kTables * rows_ * kCounterBytes <= machine.cache_bytes / 8 &&
                             problem.updates >= 4 * kTables * rows_ * threads_
                         ? kTables
                         : 1),
        counts_(arena.take<std::int32_t>(tables() * rows_)) {}

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] std::int64_t bytes() const { return tables() * rows_ * kCounterBytes; }

  void count(int thread, Range updates, CheckedSlots& checked) const {
    std::int32_t* const mine = counts_ + rows_ * tables_each_ * thread;
    std::fill_n(mine, rows_ * tables_each_, 0);
    Block slots;
    for_each_piece(updates, kBlock, [&](Range block) {
      checked.resolve(block, slots.data());
      const std::int64_t done =
          tables_each_ == 1 ? 0 : count_in_turn(mine, rows_, slots.data(), block.size());
      loops_.scatter({mine, 1, is_cached_, nullptr, 0, 1, slots.data() + done, nullptr,
                      block.size() - done, entries_after(problem_, block)});
    });
  }

  void add_to_out(Range slots) const {
    const auto out = problem_.out.as<std::int64_t>();
    for_each_piece(slots, kBlock, [&](Range piece) {
      for (std::int64_t table = 1; table < tables(); ++table)
        loops_.merge(counts_ + piece.begin, counts_ + table * rows_ + piece.begin, piece.size());
      for (std::int64_t slot = piece.begin; slot < piece.end; ++slot)
        *out.row(0, slot) = op::Add{}(*out.row(0, slot), std::int64_t{counts_[slot]});
    });
  }

 private:
  static constexpr std::int64_t kCounterBytes = sizeof(std::int32_t);
  static constexpr int kTables = 4;
  // The tables are staggered, since a load waits for an earlier store whose address has the same
  // low twelve bits (4K aliasing).
  static constexpr std::int64_t kStagger = 2 * kLineBytes / kCounterBytes;

  [[nodiscard]] std::int64_t tables() const { return std::int64_t{threads_} * tables_each_; }

  // Counts the slots into the tables in rotation, and returns how many it counted.
  static std::int64_t count_in_turn(std::int32_t* tables, std::int64_t rows, const Slot* slots,
                                    std::int64_t count) {
    constexpr int kGroup = 2 * kTables;
    std::int64_t i = 0;
    for (; i + kGroup <= count; i += kGroup) {
      Slot group[kGroup];
#pragma GCC unroll 8
      for (int j = 0; j < kGroup; ++j) group[j] = slots[i + j];
#pragma GCC unroll 8
      for (int j = 0; j < kGroup; ++j) ++(tables + j % kTables * rows)[group[j]];
    }
    return i;
  }

  const Problem& problem_;
  RowLoops loops_;
  int threads_;
  std::int64_t rows_;
  bool is_cached_;
  int tables_each_;
  std::int32_t* counts_;
};

}  // namespace

Fault run_counting(const Machine& machine, const Problem& problem, Arena& arena) {
  if (const auto* const bytes = problem.get_if<ByteMap>()) {
    if (!arena.measuring()) count_bytes(machine, problem, *bytes);
    return {};
  }
  const Counters counters(machine, problem, arena);
  if (arena.measuring()) return {};

  // The output is written after each round, so with several the index is checked before the first.
  if (problem.updates > kMostInTable) {
    if (const Fault fault = validate_index(machine, problem)) return fault;
  }
  CheckedSlots checked(problem);
  for_each_piece({0, problem.updates}, kMostInTable, [&](Range round) {
    run_shares(machine.executor, counters.threads(), round.size(), [&](int thread, Range mine) {
      counters.count(thread, {round.begin + mine.begin, round.begin + mine.end}, checked);
    });
    if (checked.fault()) return;
    run_shares(machine.executor, threads_for(machine.executor, counters.bytes()), problem.slots,
               [&](int /*thread*/, Range mine) { counters.add_to_out(mine); });
  });
  return checked.fault();
}

}  // namespace strew::detail::cpu
