// Direct, for batches of scalars that share an index, as the channels of a point cloud do. A thread
// takes a few batches together, and transposes them a block at a time. Each update is then one
// vector, which it adds to a table of such rows. It has an epilogue where there is a fill.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/simd/interleave.h"
#include "strew/kernels/cpu/simd/row_loops.h"
#include "strew/kernels/cpu/simd/slot_loops.h"
#include "strew/kernels/cpu/strategies/eviction_log.h"
#include "strew/kernels/cpu/strategies/index_check.h"
#include "strew/kernels/cpu/strategies/strategies.h"

namespace strew::detail::cpu {
namespace {

using Buffer = std::array<std::byte, kMostInterleaved * kInterleavedBytes>;

// A bundle is the batches that are taken together. They lie in one group.
class Bundles {
 public:
  explicit Bundles(const Problem& problem)
      : problem_(problem),
        size_(size_of(problem.dtype)),
        lanes_(kInterleavedBytes / static_cast<std::int64_t>(size_)),
        in_group_(ceil_div(problem.batches_each(), lanes_)) {}

  [[nodiscard]] std::int64_t lanes() const { return lanes_; }
  [[nodiscard]] std::int64_t count() const {
    return problem_.batches / problem_.batches_each() * in_group_;
  }

  // It has a spare row, for dropped updates.
  [[nodiscard]] std::int64_t table_bytes() const {
    return (problem_.slots + std::int64_t{1}) * kInterleavedBytes;
  }

  [[nodiscard]] std::int64_t group_of(std::int64_t bundle) const { return bundle / in_group_; }

  void count_updates(std::int64_t group, std::uint32_t* counts) const {
    std::fill_n(counts, problem_.slots + std::int64_t{1}, 0);
    Block slots;
    for_each_piece({group * problem_.updates, (group + 1) * problem_.updates}, kBlock,
                   [&](Range block) {
                     resolve_slots(problem_, block, slots.data());
                     for (std::int64_t i = 0; i < block.size(); ++i) ++counts[slots[i]];
                   });
  }

  void fill(std::int64_t bundle, void* table, bool is_cached, EvictionLog& log) const {
    const Range batches = batches_of(bundle);
    const Table<const void> values = values_of(problem_);
    const std::int64_t first_entry = group_of(bundle) * problem_.updates;
    Block slots;
    alignas(kLineBytes) Buffer rows;
    for_each_piece({0, problem_.updates}, kMostInterleaved, [&](Range block) {
      // Spare lanes repeat the last batch.
      Arrays<const void> arrays{};
      for (std::int64_t lane = 0; lane < lanes_; ++lane)
        arrays[lane] = values.at(std::min(batches.begin + lane, batches.end - 1), block.begin);
      interleave(arrays, size_, block.size(), rows.data());
      resolve_slots(problem_, {first_entry + block.begin, first_entry + block.end}, slots.data());
      log.scatter({table, lanes_, is_cached, rows.data(), lanes_, lanes_, slots.data(), nullptr,
                   block.size()});
    });
    log.give_back();
  }

  void finish(std::int64_t bundle, const std::byte* table, const RowLoops& loops) const {
    const Range batches = batches_of(bundle);
    const Table<void> out = out_of(problem_);
    alignas(kLineBytes) Buffer buffer;
    Arrays<void> arrays{};
    for (std::int64_t lane = 0; lane < lanes_; ++lane)
      arrays[lane] = buffer.data() + lane * kMostInterleaved * size_;
    for_each_piece({0, problem_.slots}, kMostInterleaved, [&](Range slots) {
      deinterleave(table + slots.begin * kInterleavedBytes, size_, slots.size(), arrays);
      for (std::int64_t lane = 0; lane < batches.size(); ++lane)
        loops.finish(out.at(batches.begin + lane, slots.begin), arrays[lane], slots.size());
    });
  }

  // The same with an epilogue, which never reads the output.
  template <class Acc>
  void write(std::int64_t bundle, std::byte* table, const std::uint32_t* counts) const {
    using Half [[gnu::vector_size(kInterleavedBytes / 2)]] = Acc;
    const Epilogue epilogue = problem_.its_epilogue();
    const Half filled = epilogue.fill<Acc>() - Half{};
    const Range batches = batches_of(bundle);
    const Table<void> out = out_of(problem_);
    alignas(kLineBytes) std::array<Acc, kMostInterleaved> spare;
    for_each_piece({0, problem_.slots}, kMostInterleaved, [&](Range slots) {
      std::byte* const rows = table + slots.begin * kInterleavedBytes;
      auto* const halves = reinterpret_cast<Half*>(rows);
      for (std::int64_t i = 0; i < 2 * slots.size(); ++i) {
        const std::uint32_t count = counts[slots.begin + i / 2];
        const Half total = epilogue.mean ? halves[i] / static_cast<Acc>(count) : halves[i];
        halves[i] = Half{} + static_cast<Acc>(count) != 0 ? total : filled;
      }
      Arrays<void> arrays{};
      for (std::int64_t lane = 0; lane < lanes_; ++lane) {
        arrays[lane] =
            lane < batches.size() ? out.at(batches.begin + lane, slots.begin) : spare.data();
      }
      deinterleave(rows, size_, slots.size(), arrays);
    });
  }

 private:
  [[nodiscard]] Range batches_of(std::int64_t bundle) const {
    const std::int64_t group_begin = group_of(bundle) * problem_.batches_each();
    const std::int64_t begin = group_begin + bundle % in_group_ * lanes_;
    return {begin, std::min(begin + lanes_, group_begin + problem_.batches_each())};
  }

  const Problem& problem_;
  std::size_t size_;
  std::int64_t lanes_;
  std::int64_t in_group_;
};

}  // namespace

bool suits_interleaving(const Machine& machine, const Problem& problem) {
  const bool has_lines = problem.is<IndexMap>() || problem.is<IndexByBatch>();
  if (!has_lines || !problem.is<PlainValues>() || !problem.is<PlainFold>() || problem.width != 1 ||
      problem.values.row_stride != 1 || problem.out.row_stride != 1 ||
      accumulator_dtype(problem.dtype) != problem.dtype) {
    return false;
  }
  if (problem.epilogue && (!problem.epilogue->fills || problem.updates > UINT32_MAX)) return false;
  const Bundles bundles(problem);
  // At least half of the lanes and of the threads must have work, and a table must be repaid.
  return 2 * problem.batches > bundles.count() * bundles.lanes() &&
         2 * bundles.count() > threads_for(machine.executor, input_bytes(problem)) &&
         problem.updates >= std::max<std::int64_t>(problem.slots, kMostInterleaved) &&
         bundles.table_bytes() <= 4 * machine.cache_bytes;
}

Fault run_interleaved(const Machine& machine, const Problem& problem, Arena& arena) {
  const Bundles bundles(problem);
  const auto threads = static_cast<int>(
      std::min<std::int64_t>(threads_for(machine.executor, input_bytes(problem)), bundles.count()));
  const std::int64_t stride = round_up(bundles.table_bytes(), 2 * kLineBytes);
  auto* const tables = arena.take<std::byte>(threads * stride);
  const std::int64_t counts_each =
      problem.epilogue ? round_up(problem.slots + std::int64_t{1}, 2 * kLineBytes) : 0;
  auto* const all_counts = arena.take<std::uint32_t>(threads * counts_each);
  const std::int64_t entries_each = LogEntries::count_for(problem.updates);
  const LogEntries entries(problem, bundles.lanes(), threads * entries_each, arena);
  if (arena.measuring()) return {};
  if (const Fault fault = validate_index(machine, problem)) return fault;

  const RowLoops loops = row_loops(problem);
  run_shares(machine.executor, threads, bundles.count(), [&](int thread, Range mine) {
    std::byte* const table = tables + thread * stride;
    for (std::int64_t bundle = mine.begin; bundle < mine.end; ++bundle) {
      loops.clear(table, (problem.slots + std::int64_t{1}) * bundles.lanes());
      EvictionLog log(problem, loops, entries, thread * entries_each);
      bundles.fill(bundle, table, bundles.table_bytes() <= machine.cache_bytes, log);
      if (!problem.epilogue) {
        bundles.finish(bundle, table, loops);
        continue;
      }
      std::uint32_t* const counts = all_counts + thread * counts_each;
      if (bundle == mine.begin || bundles.group_of(bundle) != bundles.group_of(bundle - 1))
        bundles.count_updates(bundles.group_of(bundle), counts);
      problem.dtype == DType::f64 ? bundles.write<double>(bundle, table, counts)
                                  : bundles.write<float>(bundle, table, counts);
    }
  });
  return {};
}

}  // namespace strew::detail::cpu
