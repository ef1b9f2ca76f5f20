// Partitioned has two phases. In the first, each thread owns some tiles of updates, and sorts each
// in its cache by bucket of neighbouring slots. A bucket then consists of one slice of each tile.
// In the second, a thread owns one bucket at a time, and applies its slices to a part of the output
// that fits in its cache. The index is read once.
//
// Fast for many narrow rows into an output beyond the cache. It moves every update, which is wasted
// where the output is cached anyway. A hot bucket has one thread.
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>

#include "strew/kernels/cpu/primitives/prefetch.h"
#include "strew/kernels/cpu/primitives/table.h"
#include "strew/kernels/cpu/simd/row_loops.h"
#include "strew/kernels/cpu/simd/slot_loops.h"
#include "strew/kernels/cpu/strategies/eviction_log.h"
#include "strew/kernels/cpu/strategies/index_check.h"
#include "strew/kernels/cpu/strategies/strategies.h"

namespace strew::detail::cpu {
namespace {

// While a tile is sorted, each bucket is written through two cache lines.
constexpr int kMaxBucketBits = 9;

// Each thread gets several buckets, to balance the load, and a bucket's slots fill at most half of
// its cache.
int bucket_shift(const Machine& machine, const Problem& problem, int threads) {
  const std::int64_t row_bytes = problem.width * static_cast<std::int64_t>(problem.cell_size());
  const std::int64_t wanted =
      std::min<std::int64_t>(machine.cache_bytes / 2 / row_bytes, problem.slots / (8 * threads));
  return std::max(floor_log2(wanted | 1), slot_bits(problem.slots - 1) - kMaxBucketBits);
}

class Tiles {
 public:
  Tiles(const Machine& machine, const Problem& problem, Arena& arena)
      : machine_(machine),
        problem_(problem),
        loops_(row_loops(problem)),
        threads_(threads_for(machine.executor, input_bytes(problem))),
        row_bytes_(problem.is<Ones>() ? 0 : problem.row_bytes()),
        shift_(bucket_shift(machine, problem, threads_)),
        buckets_(((problem.slots - 1) >> shift_) + 1),
        // A tile's slots and its sorted copy take half of the cache.
        size_(std::clamp<std::int64_t>(machine.cache_bytes / 2 / (2 * 4 + row_bytes_), 1,
                                       ceil_div<std::int64_t>(problem.updates, threads_))),
        count_(ceil_div(problem.updates, size_)),
        unsorted_(arena.take<Slot>(threads_ * size_)),
        slots_(arena.take<Slot>(problem.updates)),
        values_(arena.take<std::byte>(problem.updates * row_bytes_)),
        bounds_(arena.take<std::uint32_t>(count_ * (buckets_ + 1))),
        only_slots_(arena.take<Slot>(count_)),
        totals_(accumulators(
            problem, arena.take(may_fold() ? count_ * problem.width : 0, problem.cell_size()),
            count_)),
        // The tiles that are folded and then the buckets use the same entries.
        entries_(problem, problem.width,
                 std::max(threads_ * LogEntries::count_for(size_),
                          LogEntries::count_for(problem.updates) + buckets_ + count_),
                 arena) {}

  [[nodiscard]] int threads() const { return threads_; }
  [[nodiscard]] int buckets() const { return buckets_; }

  [[nodiscard]] Fault sort() const {
    CheckedSlots checked(problem_);
    run_shares(machine_.executor, threads_, count_, [&](int thread, Range mine) {
      for (std::int64_t tile = mine.begin; tile < mine.end; ++tile)
        sort_tile(tile, thread, checked);
    });
    return checked.fault();
  }

  void apply(int bucket, const Table<void>& accs) const {
    const std::int64_t first = std::int64_t{bucket} << shift_;
    const Range slots{first,
                      std::min<std::int64_t>(first + (std::int64_t{1} << shift_), problem_.slots)};
    const bool is_cached = bring_in(bucket, slots, accs);
    EvictionLog log(problem_, loops_, entries_, first_entry(bucket, slots));
    for (std::int64_t tile = 0; tile < count_; ++tile) {
      constexpr std::int64_t kAhead = 2;
      constexpr std::int64_t kMostPrefetched = 128;  // The hardware then takes over.
      if (tile + kAhead < count_) {
        const Range soon = slice(tile + kAhead, bucket);
        const std::int64_t count = std::min(soon.size(), kMostPrefetched);
        prefetch_bytes(slots_ + soon.begin, count * sizeof(Slot));
        prefetch_bytes(values_ + soon.begin * row_bytes_, count * row_bytes_);
      }
      const Range mine = slice(tile, bucket);
      log.scatter({accs.at(0, 0), accs.rows.row_stride, is_cached,
                   problem_.is<Ones>() ? nullptr : values_ + mine.begin * row_bytes_,
                   problem_.width, problem_.width, slots_ + mine.begin, nullptr, mine.size()});
      if (const Slot only = only_slots_[tile]; only >= slots.begin && only < slots.end)
        log.add_total(accs.at(0, only), totals_.at(0, tile));
    }
    log.give_back();
    if (!problem_.in_place()) finish_slots(problem_, loops_, accs, 0, slots);
  }

 private:
  // The totals of short tiles would be as large as the tiles.
  [[nodiscard]] bool may_fold() const { return size_ >= kBlock; }

  // A bucket's bounds lie together, since they are read together.
  [[nodiscard]] std::uint32_t& bound(std::int64_t tile, int bucket) const {
    return bounds_[bucket * count_ + tile];
  }
  [[nodiscard]] Range slice(std::int64_t tile, int bucket) const {
    return {tile * size_ + bound(tile, bucket), tile * size_ + bound(tile, bucket + 1)};
  }

  // Where a bucket's log begins. Each earlier bucket needs an entry for each eviction period that
  // it begins, and one for each total of a tile.
  [[nodiscard]] std::int64_t first_entry(int bucket, Range slots) const {
    if (!entries_.exist()) return 0;
    const std::uint32_t* const bounds = &bound(0, bucket);
    const std::int64_t updates = std::accumulate(bounds, bounds + count_, std::int64_t{0});
    return updates / kEvictionPeriod + bucket +
           std::count_if(only_slots_, only_slots_ + count_,
                         [&](Slot only) { return only < slots.begin; });
  }

  void sort_tile(std::int64_t tile, int thread, CheckedSlots& checked) const {
    Slot* const slots = unsorted_ + thread * size_;
    const Range updates{tile * size_, std::min((tile + 1) * size_, problem_.updates)};
    // Dropped updates go to a spare bucket, which sorts last.
    std::array<std::uint32_t, (1 << kMaxBucketBits) + 1> cursors{};
    const auto bucket_of = [shift = shift_, dropped = problem_.slots, spare = buckets_](Slot slot) {
      return slot == dropped ? spare : static_cast<int>(slot >> shift);
    };
    std::int64_t alike = 0;  // How many at the start have one slot.
    for_each_piece({0, updates.size()}, kBlock, [&](Range block) {
      checked.resolve({updates.begin + block.begin, updates.begin + block.end},
                      slots + block.begin);
      // All the slots are equal exactly if the array equals itself shifted by one.
      if (may_fold() && alike == block.begin && slots[block.begin] == slots[0] &&
          std::equal(slots + block.begin + 1, slots + block.end, slots + block.begin)) {
        alike = block.end;
      }
    });
    // A tile that has one slot is reduced here, so that a hot slot is shared among the threads.
    only_slots_[tile] = alike == updates.size() ? slots[0] : problem_.slots;
    if (alike == updates.size()) {
      loops_.clear(totals_.at(0, tile), problem_.width);
      EvictionLog log(problem_, loops_, entries_, thread * LogEntries::count_for(size_));
      log.scatter({totals_.at(0, tile), 0, true, values_of(problem_).at(0, updates.begin),
                   problem_.values.row_stride, problem_.width, slots, nullptr, alike});
      log.give_back();
    } else {
      for_each_piece({0, updates.size()}, kLineBytes / sizeof(Slot), [&](Range line) {
        // The copy is written in no order that a hardware prefetcher follows.
        prefetch<Into::l2, /*ForWriting=*/true>(slots_ + updates.begin + line.begin);
        prefetch_bytes(values_ + (updates.begin + line.begin) * row_bytes_,
                       line.size() * row_bytes_);
        for (std::int64_t i = line.begin; i < line.end; ++i) ++cursors[bucket_of(slots[i])];
      });
    }
    std::exclusive_scan(cursors.begin(), cursors.begin() + buckets_ + 1, cursors.begin(), 0U);
    for (int bucket = 0; bucket <= buckets_; ++bucket) bound(tile, bucket) = cursors[bucket];
    if (alike == updates.size()) return;

    const auto move_rows =
        [&, to_slots = slots_ + updates.begin, to = values_ + updates.begin * row_bytes_,
         from = static_cast<const std::byte*>(values_of(problem_).at(0, updates.begin)),
         stride = problem_.values.row_stride * static_cast<std::int64_t>(size_of(problem_.dtype)),
         count = updates.size()](auto bytes) {
#pragma GCC unroll 4
          for (std::int64_t i = 0; i < count; ++i) {
            const Slot slot = slots[i];
            const std::int64_t place = cursors[bucket_of(slot)]++;
            to_slots[place] = slot;
            if (bytes != 0) std::memcpy(to + place * bytes, from + i * stride, bytes);
          }
        };
    // With a constant size, the copy is one move.
    if (row_bytes_ == 0) return move_rows(std::integral_constant<std::int64_t, 0>());
    if (row_bytes_ > 16 || (row_bytes_ & (row_bytes_ - 1)) != 0) return move_rows(row_bytes_);
    visit_size(row_bytes_,
               [&](auto row) { move_rows(std::integral_constant<std::int64_t, sizeof row>()); });
  }

  // Reading the bucket's accumulators in order is quicker than missing on most of their lines.
  // Returns whether they are now in the cache.
  [[nodiscard]] bool bring_in(int bucket, Range slots, const Table<void>& accs) const {
    const std::int64_t bytes =
        slots.size() * accs.rows.row_stride * static_cast<std::int64_t>(accs.element_size);
    if (!problem_.in_place()) {
      loops_.clear(accs.at(0, slots.begin), slots.size() * problem_.width);
      return bytes <= machine_.cache_bytes;
    }
    std::int64_t updates = 0;
    for (std::int64_t tile = 0; tile < count_; ++tile) updates += slice(tile, bucket).size();
    if (bytes > machine_.cache_bytes || updates * kLineBytes < bytes) return false;
    prefetch_bytes(accs.at(0, slots.begin), bytes);
    return true;
  }

  const Machine& machine_;
  const Problem& problem_;
  RowLoops loops_;
  int threads_;
  std::int64_t row_bytes_;
  int shift_;
  int buckets_;
  std::int64_t size_;
  std::int64_t count_;
  Slot* unsorted_;  // A tile's worth for each thread.
  Slot* slots_;
  std::byte* values_;
  std::uint32_t* bounds_;
  Slot* only_slots_;  // A tile's only slot, if it has just one. `totals_` then has its total.
  Table<void> totals_;
  LogEntries entries_;
};

}  // namespace

Fault run_partitioned(const Machine& machine, const Problem& problem, Arena& arena) {
  const Tiles tiles(machine, problem, arena);
  const Table<void> accs = whole_accumulators(problem, arena);
  if (arena.measuring()) return {};
  if (const Fault fault = tiles.sort()) return fault;
  if (tiles.threads() > 1) {
    run_tasks(machine.executor, tiles.buckets(), [&](int bucket) { tiles.apply(bucket, accs); });
  } else {
    for (int bucket = 0; bucket < tiles.buckets(); ++bucket) tiles.apply(bucket, accs);
  }
  return {};
}

}  // namespace strew::detail::cpu
