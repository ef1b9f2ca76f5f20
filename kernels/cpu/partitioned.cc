// Partitioned: updates move into buckets of neighbouring slots, and each bucket is then applied by
// one thread, to a part of the output that fits in its cache.
//
// Fast for many narrow rows into an output far beyond the cache. It reads the index twice and moves
// every update, which is wasted where the output is cached anyway. A hot bucket has one thread.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "strew/kernels/cpu/index_check.h"
#include "strew/kernels/cpu/row_loops.h"
#include "strew/kernels/cpu/slot_loops.h"
#include "strew/kernels/cpu/strategies.h"
#include "strew/kernels/cpu/table.h"

namespace strew::detail::cpu {
namespace {

// Each bucket keeps two lines of cache open, and two entries of the TLB.
constexpr int kMaxBucketBits = 8;

class Buckets {
 public:
  Buckets(const Machine& machine, const Problem& problem, Arena& arena)
      : machine_(machine),
        problem_(problem),
        threads_(threads_for(machine.executor, input_bytes(problem))),
        row_bytes_(problem.counts ? 0 : problem.row_bytes()),
        shift_(bucket_shift(machine, problem)),
        count_(((problem.slots - 1) >> shift_) + 1),
        cursors_(arena.take<std::uint32_t>(threads_ * kStride)),
        slots_(arena.take<Slot>(problem.updates + kLineBytes)),
        values_(arena.take<std::byte>(problem.updates * row_bytes_ + kLineBytes)) {}

  [[nodiscard]] int count() const { return count_; }

  Fault fill() {
    CheckedSlots checked(problem_);
    for_each_update(
        checked, [](std::uint32_t& size, Slot /*slot*/, std::int64_t /*position*/) { ++size; },
        /*clear=*/true);
    if (const Fault fault = checked.fault()) return fault;
    std::uint32_t total = 0;
    for (int bucket = 0; bucket < count_; ++bucket) {
      for (int thread = 0; thread < threads_; ++thread)
        total += std::exchange(cursor(thread, bucket), total);
    }
    // With a constant size, the copy is one move.
    if (row_bytes_ == 0) move_rows(checked, std::integral_constant<std::int64_t, 0>());
    if (row_bytes_ == 4) move_rows(checked, std::integral_constant<std::int64_t, 4>());
    if (row_bytes_ == 8) move_rows(checked, std::integral_constant<std::int64_t, 8>());
    if (row_bytes_ != 0 && row_bytes_ != 4 && row_bytes_ != 8) move_rows(checked, row_bytes_);
    return {};
  }

  [[nodiscard]] Range slots_of(int bucket) const {
    const std::int64_t first = std::int64_t{bucket} << shift_;
    return {first, std::min<std::int64_t>(first + (std::int64_t{1} << shift_), problem_.slots)};
  }

  void apply(int bucket, const RowLoops& loops, const Table<void>& accs) const {
    const std::int64_t begin = bucket == 0 ? 0 : cursor(threads_ - 1, bucket - 1);
    loops.scatter({accs.at(0, 0), accs.rows.row_stride, /*table_is_cached=*/false,
                   problem_.counts ? nullptr : values_ + begin * row_bytes_, problem_.width,
                   problem_.width, slots_ + begin, nullptr, cursor(threads_ - 1, bucket) - begin});
  }

 private:
  static constexpr std::int64_t kStride = std::int64_t{1} << kMaxBucketBits;

  static int bucket_shift(const Machine& machine, const Problem& problem) {
    const std::int64_t row_bytes = problem.width * problem.cell_size();
    const auto cached_slots = static_cast<Slot>(machine.cache_bytes / 2 / row_bytes);
    return std::max(slot_bits(cached_slots) - 1, slot_bits(problem.slots - 1) - kMaxBucketBits);
  }

  [[nodiscard]] std::uint32_t& cursor(int thread, int bucket) const {
    return cursors_[thread * kStride + bucket];
  }

  // Calls body(the thread's cursor in the bucket, slot, position) for each update that has a slot.
  template <class Body>
  void for_each_update(CheckedSlots& checked, Body body, bool clear = false) const {
    run_shares(machine_.executor, threads_, problem_.updates, [&](int thread, Range mine) {
      std::uint32_t* const cursors = &cursor(thread, 0);
      if (clear) std::fill_n(cursors, kStride, 0);
      Block slots;
      for_each_piece(mine, kBlock,
                     [&, body, shift = shift_, dropped = problem_.slots](Range block) {
                       checked.resolve(block, slots.data());
                       for (std::int64_t i = block.begin; i < block.end; ++i) {
                         const Slot slot = slots[i - block.begin];
                         if (slot != dropped) body(cursors[slot >> shift], slot, i);
                       }
                     });
    });
  }

  template <class Bytes>
  void move_rows(CheckedSlots& checked, Bytes bytes) const {
    const auto* const from = static_cast<const std::byte*>(problem_.values.data);
    const std::int64_t stride = problem_.values.row_stride * size_of(problem_.dtype);
    for_each_update(
        checked, [=, slots = slots_, to = values_](std::uint32_t& next, Slot slot, std::int64_t i) {
          const std::int64_t place = next++;
          // No hardware prefetcher follows this many streams.
          __builtin_prefetch(slots + place + kLineBytes / sizeof slot, 1);
          slots[place] = slot;
          if (bytes == 0) return;
          __builtin_prefetch(to + place * bytes + kLineBytes, 1);
          std::memcpy(to + place * bytes, from + i * stride, bytes);
        });
  }

  const Machine& machine_;
  const Problem& problem_;
  int threads_;
  std::int64_t row_bytes_;
  int shift_;
  int count_;
  std::uint32_t* cursors_;  // For each thread, for each bucket.
  Slot* slots_;
  std::byte* values_;
};

}  // namespace

Fault run_partitioned(const Machine& machine, const Problem& problem, Arena& arena) {
  Buckets buckets(machine, problem, arena);
  const Table<void> accs = whole_accumulators(problem, arena);
  if (arena.measuring()) return {};
  if (const Fault fault = buckets.fill()) return fault;

  const RowLoops loops = row_loops(problem);
  run_tasks(machine.executor, buckets.count(), [&](int bucket) {
    const Range slots = buckets.slots_of(bucket);
    if (!problem.in_place()) loops.clear(accs.at(0, slots.begin), slots.size() * problem.width);
    buckets.apply(bucket, loops, accs);
    if (!problem.in_place()) finish_slots(problem, loops, accs, 0, slots);
  });
  return {};
}

}  // namespace strew::detail::cpu
