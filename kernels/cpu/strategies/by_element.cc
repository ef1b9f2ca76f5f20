// Privatized, for an index with an entry for each element. Each thread owns some panels, a panel
// being some columns of one batch, and reduces each in a packed table that stays in its cache. The
// output is written once the whole index has been checked.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/simd/row_loops.h"
#include "strew/kernels/cpu/simd/slot_loops.h"
#include "strew/kernels/cpu/strategies/eviction_log.h"
#include "strew/kernels/cpu/strategies/index_check.h"
#include "strew/kernels/cpu/strategies/strategies.h"

namespace strew::detail::cpu {
namespace {

// Narrower panels would share their cache lines.
constexpr std::int64_t kLeastColumns = 16;

class Panels {
 public:
  Panels(const Machine& machine, const Problem& problem)
      : problem_(problem),
        threads_(threads_for(machine.executor, problem.value_elements() * 12)),
        rows_(std::int64_t{problem.slots} + 1) {
    const std::int64_t cached =
        machine.cache_bytes / 2 / (rows_ * static_cast<std::int64_t>(problem.cell_size()));
    const std::int64_t most =
        std::clamp(cached / kLeastColumns * kLeastColumns, kLeastColumns, kBlock);
    // A few panels beyond a whole number for each thread would keep the rest waiting.
    const std::int64_t wanted =
        round_up(ceil_div(problem.width, most), ceil_div<std::int64_t>(threads_, problem.batches));
    columns_ = std::min(round_up(ceil_div(problem.width, wanted), kLeastColumns), problem.width);
    across_ = ceil_div(problem.width, columns_);
  }

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] std::int64_t count() const { return problem_.batches * across_; }

  // Each panel has a spare row, for dropped updates.
  [[nodiscard]] std::int64_t cells() const { return rows_ * columns_; }

  [[nodiscard]] std::int64_t updates_each() const { return problem_.updates * columns_; }

  void fill(std::int64_t panel, void* table, const RowLoops& loops, EvictionLog log,
            CheckedSlots& checked) const {
    const Table<const void> values = values_of(problem_);
    const std::int64_t batch = panel / across_;
    const Range columns = columns_of(panel);
    const std::int64_t column_stride = problem_.value_column_stride();
    const bool is_packed =
        across_ == 1 && problem_.values.row_stride == problem_.width && column_stride == 1;
    // The rest of a row belongs to other panels, so this prefetches from later rows instead.
    const auto ahead = [&](std::int64_t row_stride, std::int64_t element_size) {
      constexpr std::int64_t kRowsAhead = 2;
      return is_packed ? kStreamAhead : kRowsAhead * row_stride * element_size;
    };
    const std::int64_t index_ahead = ahead(problem_.width, problem_.index().is_64_bit ? 8 : 4);
    const std::int64_t values_ahead =
        ahead(problem_.values.row_stride, static_cast<std::int64_t>(values.element_size));
    loops.clear(table, cells());
    Block cells;
    for_each_piece({0, problem_.updates}, is_packed ? kBlock / columns_ : 1, [&](Range rows) {
      const std::int64_t first =
          (batch * problem_.updates + rows.begin) * problem_.width + columns.begin;
      const auto* const start = static_cast<const std::byte*>(values.at(batch, rows.begin)) +
                                columns.begin * column_stride * values.element_size;
      const std::int64_t count = rows.size() * columns.size();
      checked.resolve({first, first + count}, cells.data(), index_ahead);
      to_cells(cells.data(), count, columns.size());
      log.scatter({table, 1, /*table_is_cached=*/true, start, column_stride, 1, cells.data(),
                   nullptr, count, nullptr, values_ahead});
    });
    log.give_back();
  }

  void finish(std::int64_t panel, void* table, const RowLoops& loops) const {
    const Table<void> out = out_of(problem_);
    const std::int64_t batch = panel / across_;
    const Range columns = columns_of(panel);
    const Table<void> accs{{table, 0, columns_}, problem_.cell_size()};
    const bool is_packed = across_ == 1 && problem_.out.row_stride == problem_.width;
    for_each_piece({0, problem_.slots}, is_packed ? problem_.slots : 1, [&](Range slots) {
      loops.finish(
          static_cast<std::byte*>(out.at(batch, slots.begin)) + columns.begin * out.element_size,
          accs.at(0, slots.begin), slots.size() * columns.size());
    });
  }

 private:
  [[nodiscard]] Range columns_of(std::int64_t panel) const {
    const std::int64_t first = panel % across_ * columns_;
    return {first, std::min(first + columns_, problem_.width)};
  }

  void to_cells(Slot* slots, std::int64_t count, std::int64_t width) const {
    const auto stride = static_cast<Slot>(columns_);
    if (stride == 1) return;
    for (Slot* row = slots; row < slots + count; row += width) {
      for (Slot column = 0; column < width; ++column) row[column] = row[column] * stride + column;
    }
  }

  const Problem& problem_;
  int threads_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t across_;
};

}  // namespace

bool suits_panels(const Machine& machine, const Problem& problem) {
  const Panels panels(machine, problem);
  return 2 * panels.count() > panels.threads() && problem.slots <= 2 * problem.updates &&
         panels.cells() * static_cast<std::int64_t>(problem.cell_size()) <= 2 * machine.cache_bytes;
}

Fault run_by_element(const Machine& machine, const Problem& problem, Arena& arena) {
  const Panels panels(machine, problem);
  const Table<void> tables{
      {arena.take(panels.count() * panels.cells(), problem.cell_size()), 0, panels.cells()},
      problem.cell_size()};
  const std::int64_t entries_each = LogEntries::count_for(panels.updates_each());
  const LogEntries entries(problem, /*width=*/1, panels.threads() * entries_each, arena);
  if (arena.measuring()) return {};
  const RowLoops loops = row_loops(problem);
  const auto for_each_panel = [&](auto body) {
    run_shares(machine.executor, panels.threads(), panels.count(), [&](int thread, Range mine) {
      for (std::int64_t panel = mine.begin; panel < mine.end; ++panel)
        body(thread, panel, tables.at(0, panel));
    });
  };
  CheckedSlots checked(problem);
  for_each_panel([&](int thread, std::int64_t panel, void* table) {
    panels.fill(panel, table, loops, {problem, loops, entries, thread * entries_each}, checked);
  });
  if (const Fault fault = checked.fault()) return fault;
  for_each_panel(
      [&](int /*thread*/, std::int64_t panel, void* table) { panels.finish(panel, table, loops); });
  return {};
}

}  // namespace strew::detail::cpu
