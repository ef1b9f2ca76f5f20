// Direct: each thread owns a range of the output's batches and slots. It scans the whole index, and
// applies the updates that fall in its range.
//
// Fast for small inputs, which run on the calling thread with no scratch memory, and for outputs
// too large to copy. Slow when the updates crowd into one thread's slots.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <variant>

#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/simd/row_loops.h"
#include "strew/kernels/cpu/simd/slot_loops.h"
#include "strew/kernels/cpu/strategies/eviction_log.h"
#include "strew/kernels/cpu/strategies/index_check.h"
#include "strew/kernels/cpu/strategies/message_rows.h"
#include "strew/kernels/cpu/strategies/strategies.h"

namespace strew::detail::cpu {
namespace {

// RowLoops::scatter, for a piece of a block of messages that starts at position `first`. Their
// source indices and weights are read in order, which the segmented strategy cannot do.
void scatter_messages(const ScatterArgs args, Range piece, const MessageRows& messages,
                      std::int64_t first, std::size_t cell_size) {
  const Table<void> accs{{args.table, 0, args.table_stride}, cell_size};
  const std::int64_t row_bytes = args.width * static_cast<std::int64_t>(cell_size);
  const std::int64_t ahead = rows_ahead(row_bytes);
  const auto position = [&](std::int64_t i) {
    return static_cast<std::uint32_t>(first + (args.positions != nullptr ? args.positions[i] : i));
  };
  for (std::int64_t i = piece.begin - ahead; i < piece.end; ++i) {
    if (const std::int64_t soon = i + ahead; soon < piece.end) {
      messages.prefetch_values(position(soon));
      if (!args.table_is_cached) prefetch_row(accs.at(0, args.slots[soon]), row_bytes);
    }
    if (i >= piece.begin) messages.add_to(accs.at(0, args.slots[i]), position(i));
  }
}

// One pass over the index, for some batches that share it.
void scatter_pass(const Problem& problem, EvictionLog& log, const Table<void>& accs, Range batches,
                  Range owned, bool cached) {
  const Table<const void> values = values_of(problem);
  // Only an index map says whether it dropped anything.
  const bool owns_all = owned.size() == problem.slots && problem.has_index();
  const std::int64_t first_entry = batches.begin / problem.batches_each() * problem.updates;
  Block slots;
  Block positions;
  for_each_piece({0, problem.updates}, kBlock, [&](Range block) {
    const Range entries{first_entry + block.begin, first_entry + block.end};
    const bool keeps_all = resolve_slots(problem, entries, slots.data()) && owns_all;
    const std::int64_t count =
        keeps_all ? block.size()
                  : select_slots(owned, block.size(), slots.data(), positions.data());
    for (std::int64_t batch = batches.begin; batch < batches.end; ++batch) {
      ScatterArgs args{accs.at(batch, owned.begin),
                       accs.rows.row_stride,
                       cached,
                       nullptr,
                       problem.values.row_stride,
                       problem.width,
                       slots.data(),
                       keeps_all ? nullptr : positions.data(),
                       count,
                       entries_after(problem, entries)};
      if (problem.is_fused()) {
        const MessageRows messages(problem, segment_loops(problem), batch);
        log.scatter(args, [&](Range piece) {
          scatter_messages(args, piece, messages, block.begin, accs.element_size);
        });
      } else {
        args.values = values.at(batch, block.begin);
        log.scatter(args);
      }
    }
  });
}

// A pass takes only as many batches as stay in the cache together. Reading the index again costs
// less than fetching their accumulators again for each block of it.
void scatter_owned(const Machine& machine, const Problem& problem, EvictionLog& log,
                   const Table<void>& accs, Range batches, Range owned) {
  const std::int64_t fitting =
      machine.cache_bytes / 2 / (owned.size() * problem.accumulator_row_bytes());
  // Batches that interleave share their cache lines.
  const bool lie_apart =
      problem.batches > 1 && accs.rows.batch_stride >= accs.rows.row_stride &&
      std::abs(problem.values.batch_stride) >= std::abs(problem.values.row_stride);
  const std::int64_t most = lie_apart ? std::max<std::int64_t>(fitting, 1) : problem.batches;
  const bool cached = problem.accumulator_bytes() <= machine.cache_bytes ||
                      (lie_apart && fitting > 0 && problem.updates >= problem.slots);
  for (std::int64_t begin = batches.begin; begin < batches.end;) {
    const std::int64_t end =
        std::min({begin + most, round_up(begin + 1, problem.batches_each()), batches.end});
    scatter_pass(problem, log, accs, {begin, end}, owned, cached);
    begin = end;
  }
  log.give_back();
}

}  // namespace

bool can_gather_directly(const Problem& problem) {
  return problem.is<Gathering>() && problem.can_group() && problem.is<PlainFold>();
}

Fault run_direct(const Machine& machine, const Problem& problem, Arena& arena) {
  // Batches are split first, because that divides the work evenly whatever the index holds.
  const int threads = threads_for(machine.executor, input_bytes(problem));
  const auto batch_parts = static_cast<int>(std::min<std::int64_t>(threads, problem.batches));
  const auto slot_parts = static_cast<int>(std::min<Slot>(threads / batch_parts, problem.slots));
  const Table<void> accs = whole_accumulators(problem, arena);
  // Any task may own every update.
  const std::int64_t entries_each =
      LogEntries::count_for(ceil_div<std::int64_t>(problem.batches, batch_parts) * problem.updates);
  const LogEntries entries(problem, problem.width, entries_each * batch_parts * slot_parts, arena);
  if (arena.measuring()) return {};
  if (const Fault fault = validate_index(machine, problem)) return fault;

  const RowLoops loops = row_loops(problem);
  run_tasks(machine.executor, batch_parts * slot_parts, [&](int task) {
    const Range batches = share(problem.batches, batch_parts, task / slot_parts);
    const Range owned = share(problem.slots, slot_parts, task % slot_parts);
    const Range widened = problem.in_place() ? Range{} : batches;
    for (std::int64_t batch = widened.begin; batch < widened.end; ++batch) {
      loops.clear(accs.at(batch, owned.begin), owned.size() * problem.width);
    }
    EvictionLog log(problem, loops, entries, task * entries_each);
    scatter_owned(machine, problem, log, accs, batches, owned);
    for (std::int64_t batch = widened.begin; batch < widened.end; ++batch) {
      finish_slots(problem, loops, accs, batch, owned);
    }
  });
  return {};
}

}  // namespace strew::detail::cpu
